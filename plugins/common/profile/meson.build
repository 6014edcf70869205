common_sources += files(
  'duplicates.c',
  'filter.c',
  'histogram.c',
  'members.c',
  'profile.c',
  'series.c',
  'sink.c',
  'table.c',
  'text.c',
)
