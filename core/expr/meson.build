core_sources += files('evaluate.c', 'parse.c')
