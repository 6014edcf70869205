common_sources += files(
  'document.c',
  'escape.c',
  'grid.c',
  'page.c',
  'shorten.c',
  'utf8.c',
  'write.c',
)
