core_sources += files(
  'batcher.c',
  'deferred.c',
  'deltas.c',
  'queue.c',
  'record_totals.c',
  'reorder_buffer.c',
)
