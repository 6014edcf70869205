common_sources += files(
  'axis.c',
  'document.c',
  'escape.c',
  'grid.c',
  'page.c',
  'shorten.c',
  'utf8.c',
  'write.c',
)
