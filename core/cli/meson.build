cli_sources = files(
  'arguments.c',
  'compare.c',
  'doctor.c',
  'inventory.c',
  'list.c',
  'main.c',
  'print.c',
  'report.c',
  'snapshot.c',
  'trial.c',
)
