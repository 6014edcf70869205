api_sources = files(
  'call.c',
  'columns.c',
  'counters.c',
  'counters_job.c',
  'direct_read.c',
  'error.c',
  'job.c',
  'perfdata.c',
  'results.c',
  'symbol_walk.c',
  'thread_life.c',
  'version.c',
)
api_version_script = files('libperfrig.map')
api_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'libperfrig.map']
