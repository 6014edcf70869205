plugins += {'sink-memory': {'sources': files('memory.c', 'tables.c')}}
