core_sources += files('control.c', 'cpuset.c', 'error.c', 'install.c', 'notices.c', 'units.c')
