core_sources += files('collect.c', 'counts.c', 'segment.c')
