plugins += {'sink-junit': {'sources': files('junit.c')}}
