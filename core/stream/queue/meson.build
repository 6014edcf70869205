core_sources += files(
  'deferred.c',
  'deltas.c',
  'queue.c',
  'queue_out.c',
  'record_totals.c',
  'reorder_buffer.c',
)
