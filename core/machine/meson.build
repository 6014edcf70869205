core_sources += files(
  'cgroup.c',
  'constants.c',
  'encode.c',
  'model.c',
  'origin.c',
  'permissions.c',
  'pmu.c',
  'ranks.c',
  'sysroot.c',
  'topology.c',
  'tracing_data.c',
)
