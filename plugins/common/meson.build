# A static library, so that each plugin takes only the files that it uses.
common_sources = files()
common_sources += files('generic.c', 'sysfs.c')
common_sources += files(
  'document.c',
  'escape.c',
  'facts.c',
  'figures.c',
  'grid.c',
  'human.c',
  'names.c',
  'overview/matrix.c',
  'overview/notes.c',
  'overview/outcome.c',
  'overview/page.c',
  'overview/ranks.c',
  'overview/samples.c',
  'overview/values.c',
  'text.c',
  'utf8.c',
)
common_sources += files(
  'profile.c',
  'profile_filter.c',
  'profile_histogram.c',
  'profile_series.c',
  'profile_sink.c',
  'profile_table.c',
  'profile_tally.c',
  'profile_text.c',
  'profile_twins.c',
)

plugin_common = declare_dependency(
  link_with: static_library(
    'common',
    common_sources,
    include_directories: '..',
    dependencies: [sdk, jansson.partial_dependency(compile_args: true, includes: true)],
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: '..',
  dependencies: [sdk, libm, threads],
)
