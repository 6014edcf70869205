plugins += {'sink-csv': {'sources': files('csv.c')}}
