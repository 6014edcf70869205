plugins += {
  'sink-github-benchmark': {'sources': files('github-benchmark.c'), 'dependencies': [jansson]},
}
