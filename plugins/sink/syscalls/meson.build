plugins += {'sink-syscalls': {'sources': files('syscalls.c')}}
