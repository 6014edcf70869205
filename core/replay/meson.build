subdir('perfdata')
subdir('merge')

core_sources += files('recordings.c', 'results.c')
