common_sources += files(
  'call_tree.c',
  'duplicates.c',
  'filter.c',
  'frames.c',
  'histogram.c',
  'members.c',
  'run_sums.c',
  'samples.c',
  'series.c',
  'sink.c',
  'table.c',
  'text.c',
)
