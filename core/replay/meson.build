subdir('perfdata')
subdir('merge')

core_sources += files('recordings.c', 'replay.c', 'results.c')
