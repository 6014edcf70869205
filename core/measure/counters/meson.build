core_sources += files(
  'counter_totals.c',
  'counters.c',
  'open.c',
  'passes.c',
  'perf.c',
  'polled.c',
  'refusal.c',
  'ring.c',
  'scope_table.c',
  'target.c',
  'threads.c',
)
