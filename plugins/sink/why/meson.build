plugins += {'sink-why': {'sources': files('why.c')}}
