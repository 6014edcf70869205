plugins += {'sink-trace': {'sources': files('counters.c', 'events.c', 'samples.c', 'trace.c')}}
