# NAME.c is built as fuzz-NAME, and starts from the files in seeds/NAME/. Without the option it is
# still compiled, so that it cannot rot unnoticed.
fuzzers = []
foreach name : [
  'decode',
  'event',
  'expr',
  'job',
  'perf-data',
  'results',
]
  if get_option('fuzzers')
    fuzzers += executable(
      'fuzz-' + name,
      name + '.c',
      dependencies: core,
      link_args: '-fsanitize=fuzzer',
    )
  else
    static_library('fuzz-' + name, name + '.c', dependencies: core)
  endif
endforeach

if get_option('fuzzers')
  alias_target('fuzzers', fuzzers + module_targets)
endif
