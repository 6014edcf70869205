core_sources += files('depth.c', 'ramps.c', 'ratio.c', 'segments.c', 'shifts.c', 'summary.c', 'tail.c')
