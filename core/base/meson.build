core_sources += files(
  'arena.c',
  'buffer.c',
  'control.c',
  'cpuset.c',
  'error.c',
  'file.c',
  'install.c',
  'map.c',
  'notices.c',
  'spelling.c',
  'units.c',
  'vec.c',
)
