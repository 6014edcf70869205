# Only its header is used here: the library is loaded when a job listens.
microhttpd = dependency('libmicrohttpd', required: get_option('microhttpd'))

plugins += {
  'sink-prometheus': {
    'sources': files(
      'address.c',
      'prometheus.c',
      'series.c',
      'collector.c',
      microhttpd.found() ? 'server.c' : 'no_server.c',
    ),
    'dependencies': [microhttpd.partial_dependency(compile_args: true, includes: true)],
  },
}
