plugins += {
  'sink-jsonl': {
    'sources': files(
      '../json/items.c',
      'jsonl.c',
      'machine_state.c',
      'sample_line.c',
    ),
    'dependencies': [jansson, traceevent],
  },
}
