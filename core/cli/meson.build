cli_sources = files(
  'arguments.c',
  'main.c',
  'print.c',
)
