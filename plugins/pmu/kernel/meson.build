plugins += {'pmu-kernel': {'sources': files('kernel.c', 'off_cpu.c', 'pmus.c', 'software.c', 'tracepoints.c')}}
