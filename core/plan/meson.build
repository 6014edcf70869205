core_sources += files(
  'counting.c',
  'cpus.c',
  'fit.c',
  'plan.c',
  'route.c',
  'sampling.c',
  'service.c',
  'share.c',
  'split.c',
)
