plugins += {'sink-folded': {'sources': files('folded.c', 'sides.c')}}
