core_sources += files()
core_sources += files(
  'deferred.c',
  'deltas.c',
  'order.c',
  'queue.c',
  'queue_out.c',
  'records.c',
  'tally.c',
)
