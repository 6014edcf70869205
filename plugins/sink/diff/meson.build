plugins += {'sink-diff': {'sources': files('diff.c')}}
