plugins += {'pmu-imc': {'sources': files('families.c', 'imc.c')}}
