subdir('perfdata')
subdir('merge')

core_sources += files('results.c')
