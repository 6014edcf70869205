sdk = declare_dependency(include_directories: include_directories('include'))
install_subdir('include/perfrig', install_dir: get_option('includedir'))
install_subdir('templates', install_dir: data_dir)
install_subdir('examples', install_dir: doc_dir, exclude_files: 'meson.build')

subdir('region')

if get_option('tests')
  subdir('examples')
endif
