# What core/ and the bundled plugins share. It is static, so each takes only the files that it uses.
lib_include = include_directories('..')
lib = declare_dependency(
  link_with: static_library(
    'lib',
    files('arena.c', 'buffer.c', 'file.c', 'human.c', 'map.c', 'names.c', 'pair_map.c', 'profile/changes.c', 'profile/identity.c', 'profile/matching.c', 'profile/tally.c', 'results/format.c', 'spelling.c', 'student.c', 'vec.c'),
    include_directories: [lib_include, '../sdk/include'],
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: lib_include,
  dependencies: libm,
)
