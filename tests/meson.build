subdir('fixtures')
subdir('unit')
subdir('fuzz')

# What stands in for absent libraries is compiled too, though the tests have those libraries.
static_library(
  'stand-ins',
  '../plugins/common/tracepoints/absent.c',
  '../plugins/sink/prometheus/no_server.c',
  '../plugins/sink/top/no_screen.c',
  dependencies: plugin_common,
)

# So that the manual's sample programs get the same warnings and analysis as the rest.
static_library('manual-samples', '../docs/howto/bank.c', '../docs/tutorial/visitors.c')
