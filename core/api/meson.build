api_sources = files(
  'error.c',
  'job.c',
  'perfdata.c',
  'version.c',
)
api_version_script = files('libperfrig.map')
api_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'libperfrig.map']
