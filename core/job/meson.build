core_sources += files()
core_sources += files('metrics.c')
