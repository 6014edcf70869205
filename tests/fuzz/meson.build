# NAME.c is built as fuzz-NAME, and starts from the files in seeds/NAME/.
foreach name : [
  'results',
  'decode',
  'perf-data',
  'event',
  'expr',
  'job',
]
  executable('fuzz-' + name, name + '.c', dependencies: core, link_args: '-fsanitize=fuzzer')
endforeach
