sdk = declare_dependency(include_directories: include_directories('include'))
install_subdir('include/perfrig', install_dir: get_option('includedir'))
