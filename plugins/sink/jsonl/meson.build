plugins += {
  'sink-jsonl': {
    'sources': files(
      'jsonl.c',
      'machine_state.c',
      'sample_line.c',
    ),
    'dependencies': [jansson, traceevent],
  },
}
