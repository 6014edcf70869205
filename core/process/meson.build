core_sources += files(
  'capture.c',
  'child.c',
  'control_input.c',
  'extract.c',
  'helpers.c',
  'input_replay.c',
  'launch.c',
  'numeral.c',
  'procfs.c',
  'supervisor.c',
  'usage.c',
)
