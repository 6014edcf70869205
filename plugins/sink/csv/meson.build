plugins += {'sink-csv': {'sources': files('columns.c', 'csv.c')}}
