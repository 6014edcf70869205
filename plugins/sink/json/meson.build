plugins += {'sink-json': {'sources': files('intervals.c', 'items.c', 'json.c'), 'dependencies': [jansson]}}
