core_sources += files('files.c', 'merge.c', 'spreads.c', 'sum.c', 'verdicts.c')
