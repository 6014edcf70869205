plugins += {'sink-bencher': {'sources': files('bencher.c'), 'dependencies': [jansson]}}
