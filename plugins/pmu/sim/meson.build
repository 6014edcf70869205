plugins += {'pmu-sim': {'sources': files('harvest.c', 'sim.c')}}
