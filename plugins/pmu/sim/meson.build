plugins += {'pmu-sim': {'sources': files('totals.c', 'columns.c', 'functions.c', 'sim.c')}}
