# A static library, so that each plugin takes only the files that it uses.
common_sources = files()
subdir('pmu')
subdir('render')
subdir('results')
subdir('profile')
subdir('tracepoints')
subdir('waits')

plugin_common = declare_dependency(
  link_with: static_library(
    'common',
    common_sources,
    include_directories: '..',
    dependencies: [
      lib,
      sdk,
      jansson.partial_dependency(compile_args: true, includes: true),
      traceevent.partial_dependency(compile_args: true, includes: true),
    ],
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: '..',
  dependencies: [lib, sdk, libm, threads],
)
