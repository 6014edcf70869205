# pmu-net is useful enough to be installed, so plugins/ builds that one.
examples = ['pmu-faults.c', 'sink-where.c']
if add_languages('cpp', required: false, native: false)
  examples += 'sink-peaks.cpp'
endif

foreach source : examples
  shared_module(
    source.split('.')[0],
    source,
    dependencies: sdk,
    gnu_symbol_visibility: 'hidden',
    link_args: module_link_args,
    name_prefix: '',
  )
endforeach

sqlite = dependency('sqlite3', required: false)
if sqlite.found()
  shared_module(
    'pmu-sqlite',
    'pmu-sqlite.c',
    dependencies: [sdk, sqlite],
    gnu_symbol_visibility: 'hidden',
    link_args: module_link_args,
    name_prefix: '',
  )
endif

# So that the templates get the same warnings and analysis as the rest.
static_library('templates', '../templates/pmu.c', '../templates/sink.c', dependencies: sdk)
