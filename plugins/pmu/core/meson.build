# Only libpfm4's headers are used here: the library is loaded when a vendor name first needs it.
has_libpfm = cc.has_header('perfmon/pfmlib_perf_event.h', required: get_option('libpfm'))

plugins += {
  'pmu-core': {
    'sources': files('core.c', 'pmus.c', 'vendor.c'),
    'dependencies': not has_libpfm ? [] : declare_dependency(
      sources: files('libpfm.c', 'models.c'),
      compile_args: '-DHAVE_LIBPFM',
      dependencies: cc.find_library('dl', required: false),
    ),
  },
}
