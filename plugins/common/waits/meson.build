common_sources += files(
  'findings.c',
  'report.c',
  'sink.c',
  'syscalls.c',
  'tables.c',
)
