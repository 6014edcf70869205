plugins += {'sink-table': {'sources': files('table.c')}}
