common_sources += files(
  'filter.c',
  'histogram.c',
  'profile.c',
  'series.c',
  'sink.c',
  'table.c',
  'tally.c',
  'text.c',
  'twins.c',
)
