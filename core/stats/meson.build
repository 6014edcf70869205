core_sources += files('depth.c', 'ratio.c', 'summary.c', 'tail.c')
