core_sources += files(
  'callchain.c',
  'counting.c',
  'fit.c',
  'plan.c',
  'planner.c',
  'reasons.c',
  'regions.c',
  'sampling.c',
  'service.c',
  'share.c',
  'split.c',
)
