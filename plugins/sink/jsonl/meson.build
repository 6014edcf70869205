traceevent = dependency('libtraceevent', required: get_option('traceevent'), include_type: 'system')

plugins += {
  'sink-jsonl': {
    'sources': files(
      '../json/items.c',
      'jsonl.c',
      'machine_state.c',
      'sample_line.c',
      traceevent.found() ? 'tracepoints.c' : 'tracepoints_absent.c',
    ),
    'dependencies': [jansson, traceevent],
  },
}
