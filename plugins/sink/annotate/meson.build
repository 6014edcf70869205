capstone = dependency('capstone', required: get_option('capstone'), include_type: 'system')
plugins += {'sink-annotate': {
  'sources': files('annotate.c', 'lines.c', capstone.found() ? 'instructions.c' : 'no_instructions.c'),
  'dependencies': [capstone],
}}
