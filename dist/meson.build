install_subdir('../conf', install_dir: data_dir)
install_subdir('../docs', install_dir: doc_dir, strip_directory: true, exclude_files: 'perfrig-job.5')
install_data('../CHANGELOG.md', install_dir: doc_dir)
install_man('perfrig.1', '../docs/perfrig-job.5')
install_data(
  'completion.bash',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
  rename: 'perfrig',
)
meson.add_install_script('relocate-pc.sh', get_option('libdir') / 'pkgconfig')
