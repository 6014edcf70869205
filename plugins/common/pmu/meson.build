common_sources += files('generic.c', 'instances.c', 'sysfs.c', 'tracefs.c')
