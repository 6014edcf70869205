core_sources += files(
  'budget.c',
  'catch_up.c',
  'flight.c',
  'recording.c',
  'sample_rings.c',
  'sampler.c',
  'throttle.c',
)
