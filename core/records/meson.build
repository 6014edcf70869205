core_sources += files('attr.c', 'codec.c', 'data_source.c', 'events.c', 'record.c', 'sample.c')
