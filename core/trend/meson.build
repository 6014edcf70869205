core_sources += files('changes.c', 'files.c', 'history.c', 'machines.c')
