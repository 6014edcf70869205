core_sources += files('reader.c', 'saved.c', 'store.c')
