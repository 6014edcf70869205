plugins += {'sink-callers': {'sources': files('callers.c')}}
