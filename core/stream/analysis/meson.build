core_sources += files(
  'baselines.c',
  'checks.c',
  'comparison.c',
  'series.c',
  'summaries.c',
  'verdict.c',
)
