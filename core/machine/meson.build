core_sources += files(
  'cgroup.c',
  'encode.c',
  'machine.c',
  'model.c',
  'origin.c',
  'permissions.c',
  'pmu.c',
  'ranks.c',
  'topology.c',
  'tracing_data.c',
)
