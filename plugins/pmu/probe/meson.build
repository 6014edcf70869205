if libdw.found()
  probe_capstone = dependency('capstone', required: get_option('capstone'), include_type: 'system')
  # All that reads specs and files, and leaves the kernel alone.
  probe_reader = {
    'sources': files('binary.c', 'functions.c', 'inlined.c', 'returns.c', 'spec.c', 'usdt.c'),
    'dependencies': [
      libdw,
      libiberty,
      probe_capstone,
      declare_dependency(
        compile_args: (libiberty.found() ? ['-DHAVE_DEMANGLE'] : [])
        + (probe_capstone.found() ? ['-DHAVE_CAPSTONE'] : []),
        link_args: '-Wl,--exclude-libs,libiberty.a',
      ),
    ],
  }
  plugins += {'pmu-probe': {
    'sources': probe_reader['sources'] + files('anchors.c', 'definitions.c', 'kernel_functions.c', 'probe.c'),
    'dependencies': probe_reader['dependencies'],
  }}
endif
