region_layout = declare_dependency(include_directories: include_directories('..'))

# It goes into other people's programs, so it has no sanitizer, whose faults a region would count.
libperfrig_region = both_libraries(
  'perfrig-region',
  files('counters.c', 'process.c', 'region.c', 'segment.c'),
  c_args: '-fno-sanitize=all',
  dependencies: [sdk, threads],
  gnu_symbol_visibility: 'hidden',
  link_args: [
    '-fno-sanitize=all',
    '-Wl,-z,now,-z,nodelete',
    '-Wl,--version-script=' + meson.current_source_dir() / 'region.map',
  ],
  link_depends: 'region.map',
  override_options: 'b_sanitize=none',
  version: meson.project_version(),
  install: true,
)

import('pkgconfig').generate(
  libperfrig_region.get_shared_lib(),
  description: 'Marks regions of a program for perfrig to count',
)
