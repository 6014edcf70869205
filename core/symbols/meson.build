core_sources += files(
  'dso.c',
  'space.c',
  'symbols.c',
  'table.c',
  'tasks.c',
)
