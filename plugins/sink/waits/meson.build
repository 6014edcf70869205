plugins += {'sink-waits': {'sources': files('waits.c')}}
