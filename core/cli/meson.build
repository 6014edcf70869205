cli_sources = files(
  'arguments.c',
  'compare.c',
  'doctor.c',
  'inventory.c',
  'list.c',
  'main.c',
  'print.c',
  'snapshot.c',
  'trial.c',
)
