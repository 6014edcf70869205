core_sources += files('expand.c', 'formulas.c', 'packing.c')
