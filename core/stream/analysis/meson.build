core_sources += files(
  'baselines.c',
  'causes.c',
  'checks.c',
  'comparison.c',
  'series.c',
  'summaries.c',
  'verdict.c',
)
