core_sources += files(
  'child.c',
  'control_input.c',
  'extract.c',
  'helpers.c',
  'launch.c',
  'procfs.c',
  'supervisor.c',
)
