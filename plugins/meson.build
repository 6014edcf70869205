# Each folder adds itself: file name without .so -> {sources, dependencies}.
plugins = {}

subdir('common')
subdir('pmu/kernel')
subdir('pmu/core')
subdir('pmu/probe')
subdir('pmu/msr')
subdir('pmu/imc')
subdir('pmu/sim')
plugins += {'pmu-net': {'sources': files('../sdk/examples/pmu-net.c')}}
subdir('sink/table')
subdir('sink/csv')
subdir('sink/json')
subdir('sink/jsonl')
subdir('sink/perfdata')
subdir('sink/hotspots')
subdir('sink/callers')
subdir('sink/annotate')
subdir('sink/diff')
subdir('sink/pprof')
subdir('sink/why')
subdir('sink/waits')
subdir('sink/syscalls')
subdir('sink/memory')
subdir('sink/folded')
subdir('sink/trace')
subdir('sink/top')
subdir('sink/html')
subdir('sink/junit')
subdir('sink/markdown')
subdir('sink/bencher')
subdir('sink/github-benchmark')
subdir('sink/prometheus')

foreach name, plugin : plugins
  shared_module(
    name,
    plugin['sources'],
    dependencies: [plugin_common] + plugin.get('dependencies', []),
    gnu_symbol_visibility: 'hidden',
    link_args: module_link_args,
    name_prefix: '',
    install: true,
    install_dir: plugin_dir,
  )
endforeach

# Not a sink, since it draws many results at once: `perfrig trend` loads it.
subdir('trend/views')
shared_module(
  'trend-views',
  dependencies: [trend_views, plugin_common, jansson],
  gnu_symbol_visibility: 'hidden',
  link_args: module_link_args,
  name_prefix: '',
  name_suffix: 'module',
  install: true,
  install_dir: plugin_dir,
)

# pmu-core finds these two beside itself. The module keeps the JSON library out of its start.
shared_module(
  'table-compiler',
  table_compiler,
  dependencies: [lib, jansson],
  gnu_symbol_visibility: 'hidden',
  link_args: module_link_args,
  name_prefix: '',
  name_suffix: 'module',
  install: true,
  install_dir: plugin_dir,
)

if get_option('tables') != ''
  custom_target(
    'tables',
    output: 'tables',
    command: [
      executable('compile-tables', table_compiler, table_compiler_main, dependencies: [lib, jansson]),
      get_option('tables'),
      '@OUTPUT@',
    ],
    build_by_default: true,
    install: true,
    install_dir: plugin_dir,
  )
endif
