plugins += {'sink-memory': {'sources': files('memory.c', 'sharing.c', 'tables.c')}}
