core_sources += files('results.c')
