subdir('counters')
subdir('sampling')
subdir('regions')

core_sources += files(
  'coverage.c',
  'drill.c',
  'gaps.c',
  'instruments.c',
  'loop.c',
  'off_cpu.c',
  'own_files.c',
  'pass.c',
  'profiling.c',
  'reporter.c',
  'run.c',
  'runner.c',
  'schedule.c',
  'session.c',
  'usage_meter.c',
  'wrapped.c',
)
