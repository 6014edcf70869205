common_sources += files(
  'facts.c',
  'figures.c',
  'items.c',
  'matrix.c',
  'notes.c',
  'outcome.c',
  'ranks.c',
  'samples.c',
  'tree.c',
  'values.c',
)
