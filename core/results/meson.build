core_sources += files('fields.c', 'format.c', 'saved.c', 'store.c')
