# NAME.c is built as fuzz-NAME, and starts from the files in seeds/NAME/. Without the option it is
# still compiled, so that it cannot rot unnoticed.
fuzzers = []
# What a fuzzer needs from outside the core.
fuzzed_sources = {
  'tables': table_compiler + files(
    '../../plugins/pmu/core/tables/mapfile.c',
    '../../plugins/pmu/core/tables/table.c',
  ),
}
foreach name : [
  'decode',
  'event',
  'expr',
  'go-table',
  'jitdump',
  'job',
  'perf-data',
  'results',
  'tables',
]
  if get_option('fuzzers')
    fuzzers += executable(
      'fuzz-' + name,
      name + '.c',
      fuzzed_sources.get(name, []),
      dependencies: core,
      link_args: '-fsanitize=fuzzer',
    )
  else
    static_library('fuzz-' + name, name + '.c', dependencies: core)
  endif
endforeach

if libdw.found()
  probe_sources = ['probe.c', probe_reader['sources']]
  probe_needs = [plugin_common] + probe_reader['dependencies']
  if get_option('fuzzers')
    fuzzers += executable(
      'fuzz-probe',
      probe_sources,
      dependencies: probe_needs,
      link_args: '-fsanitize=fuzzer',
    )
  else
    static_library('fuzz-probe', 'probe.c', dependencies: probe_needs)
  endif
endif

if get_option('fuzzers')
  alias_target('fuzzers', fuzzers + module_targets)
endif
