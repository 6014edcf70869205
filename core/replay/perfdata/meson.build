core_sources += files(
  'description.c',
  'features.c',
  'header.c',
  'inflater.c',
  'input.c',
  'part.c',
  'perf_data.c',
  'schedule.c',
  'stat_counts.c',
)

if zstd.found()
  private_modules += {'zstd': {'sources': files('zstd_module.c'), 'dependencies': [zstd]}}
endif
