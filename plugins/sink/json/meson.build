plugins += {'sink-json': {'sources': files('json.c'), 'dependencies': [jansson]}}
