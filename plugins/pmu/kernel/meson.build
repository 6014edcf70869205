plugins += {'pmu-kernel': {'sources': files('kernel.c', 'pmus.c', 'software.c', 'tracepoints.c')}}
