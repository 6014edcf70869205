plugins += {'sink-hotspots': {'sources': files('hotspots.c')}}
