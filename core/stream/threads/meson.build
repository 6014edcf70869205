core_sources += files(
  'stack_copy.c',
  'switch_gaps.c',
  'syscall_names.c',
  'syscalls.c',
  'wait_sources.c',
  'waits.c',
)
