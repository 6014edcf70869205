subdir('threads')
subdir('queue')
subdir('analysis')

core_sources += files(
  'dump_files.c',
  'record_stream.c',
  'run_profiles.c',
  'sideband.c',
  'sink_thread.c',
  'stream.c',
)
