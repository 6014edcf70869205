core_include = include_directories('.')
core_sources = []
core_dependencies = [lib, sdk, region_layout, libm, threads]
core_dependencies += cc.find_library('dl', required: false)

# Private modules keep heavy libraries out of start-up: name -> {sources, dependencies}.
private_modules = {}

# A folder includes only the folders above it.
subdir('base')
subdir('records')
subdir('expr')
subdir('stats')
subdir('symbols')
subdir('machine')
subdir('job')
subdir('plugin')
subdir('formulas')
subdir('plan')
subdir('results')
subdir('stream')
subdir('process')
subdir('measure')
subdir('replay')
subdir('trend')
subdir('api')
subdir('cli')

core_library = static_library(
  'core',
  core_sources,
  c_args: [
    '-DINSTALL_BINDIR="@0@"'.format(get_option('bindir')),
    '-DINSTALL_LIBDIR="@0@"'.format(get_option('libdir')),
    '-DINSTALL_DATADIR="@0@"'.format(get_option('datadir')),
  ],
  dependencies: [
    core_dependencies,
    inih.partial_dependency(compile_args: true),
    jansson.partial_dependency(compile_args: true),
  ],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
core_without_parsers = declare_dependency(
  link_with: core_library,
  include_directories: core_include,
  dependencies: core_dependencies,
)
core = declare_dependency(dependencies: [core_without_parsers, inih, jansson])

module_targets = []
foreach name, module : private_modules
  module_targets += shared_module(
    'module-' + name,
    module['sources'],
    include_directories: core_include,
    dependencies: [lib, sdk] + module['dependencies'],
    gnu_symbol_visibility: 'hidden',
    link_args: module_link_args,
    name_prefix: '',
    install: true,
    install_dir: module_dir,
  )
endforeach

# What `doctor --verify` measures. A sanitizer would add to its cost.
executable(
  'known-cost',
  'cli/known_cost.c',
  include_directories: lib_include,
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true,
  install_dir: module_dir,
)
