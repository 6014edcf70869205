common_sources += files(
  'causes.c',
  'facts.c',
  'figures.c',
  'items.c',
  'matrix.c',
  'notes.c',
  'outcome.c',
  'pairing.c',
  'ranks.c',
  'samples.c',
  'tree.c',
  'values.c',
)
