core_sources += files(
  'counting.c',
  'fit.c',
  'plan.c',
  'planner.c',
  'route.c',
  'sampling.c',
  'service.c',
  'share.c',
  'split.c',
)
