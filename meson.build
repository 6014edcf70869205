project(
  'perfrig',
  'c',
  version: '1.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DPERFRIG_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wformat=2',
  '-Wundef',
  '-Wvla',
  '-Wwrite-strings',
  '-Wpointer-arith',
  language: 'c',
)

# Binding everything at the start is quicker than binding again in each process that we fork.
# With fewer segments, each file loads and forks sooner.
add_project_link_arguments('-Wl,-z,now', language: 'c')
add_project_link_arguments(cc.get_supported_link_arguments('-Wl,-z,noseparate-code'), language: 'c')

plugin_dir = get_option('libdir') / 'perfrig'
module_dir = plugin_dir / 'private'
data_dir = get_option('datadir') / 'perfrig'
doc_dir = get_option('datadir') / 'doc' / 'perfrig'

libm = cc.find_library('m')
threads = dependency('threads')
jansson = dependency('jansson')
inih = dependency('inih')
zlib = dependency('zlib')
zstd = dependency('libzstd', required: get_option('zstd'))

# meson lets a module have undefined symbols, which would hide a plugin's reach into the host.
# A sanitizer's runtime is the one thing that they may take from it.
module_link_args = get_option('b_sanitize') == 'none' ? ['-Wl,-z,defs'] : []

subdir('lib')
subdir('sdk')
subdir('core')
subdir('plugins')

# Loading these two would add a twentieth to a short count. Without archives, they stay shared.
parsers = [dependency('inih', static: true), dependency('jansson', static: true)]
perfrig = executable(
  'perfrig',
  cli_sources,
  dependencies: [core_without_parsers, parsers],
  install: true,
)

# The command has the core linked in, since loading this library would slow its start.
libperfrig = shared_library(
  'perfrig',
  api_sources,
  dependencies: core,
  gnu_symbol_visibility: 'hidden',
  link_args: api_link_args,
  link_depends: api_version_script,
  version: meson.project_version(),
  install: true,
)

executable(
  'job-host',
  'core/api/job_host.c',
  link_with: libperfrig,
  dependencies: sdk,
  install: true,
  install_dir: module_dir,
  install_rpath: '$ORIGIN/../..',
)

import('pkgconfig').generate(
  libperfrig,
  description: 'Performance counters: the plugin SDK and the library',
  variables: {
    'plugindir': '${prefix}' / plugin_dir,
    'command': '${prefix}' / get_option('bindir') / 'perfrig',
  },
  uninstalled_variables: {'plugindir': '${prefix}/plugins', 'command': '${prefix}/perfrig'},
)
subdir('dist')

# Tells a binary in the build folder where the sources' jobs and templates are.
configure_file(
  input: 'core/base/uninstalled.in',
  output: 'perfrig-uninstalled',
  configuration: {'source_root': meson.project_source_root()},
)

if get_option('kmod')
  subdir('kmod')
endif

if get_option('tests')
  subdir('tests')
endif
