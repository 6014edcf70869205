core_sources += files(
  'syscall_names.c',
  'syscalls.c',
  'wait_sources.c',
  'waits.c',
)
