core_sources += files(
  'calls.c',
  'collect.c',
  'counts.c',
  'histogram.c',
  'probe_cost.c',
  'segment.c',
  'timed.c',
  'timers.c',
)
