plugins += {'pmu-sim': {'sources': files('totals.c', 'sim.c')}}
