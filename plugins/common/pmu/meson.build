common_sources += files('generic.c', 'sysfs.c')
