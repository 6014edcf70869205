common_sources += files(
  'findings.c',
  'gather.c',
  'sink.c',
  'syscalls.c',
  'tables.c',
)
