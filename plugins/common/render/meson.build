common_sources += files(
  'document.c',
  'escape.c',
  'grid.c',
  'human.c',
  'names.c',
  'page.c',
  'utf8.c',
  'write.c',
)
