subdir('counters')
subdir('sampling')
subdir('regions')

core_sources += files(
  'coverage.c',
  'gaps.c',
  'loop.c',
  'own_files.c',
  'pass.c',
  'run.c',
  'schedule.c',
  'session.c',
  'usage_meter.c',
  'wrapped.c',
)
