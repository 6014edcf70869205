core_sources += files(
  'binary.c',
  'dso.c',
  'jit.c',
  'kallsyms.c',
  'kernel.c',
  'lookup.c',
  'search.c',
  'space.c',
  'stack.c',
  'symbols.c',
  'table.c',
  'tasks.c',
  'truncation.c',
  'unwind.c',
)

core_headers = declare_dependency(include_directories: core_include)

libdw = dependency('libdw', required: get_option('libdw'))
if libdw.found()
  private_modules += {'elf': {
    'sources': files('modules/elf.c', 'modules/frames.c', 'modules/functions.c', 'modules/lines.c', 'modules/plt.c'),
    'dependencies': [core_headers, libdw],
  }}
endif

libiberty = cc.find_library(
  'iberty',
  has_headers: 'libiberty/demangle.h',
  required: get_option('demangle'),
)
if libiberty.found()
  private_modules += {'demangle': {
    'sources': files('modules/demangle.c'),
    'dependencies': [core_headers, libiberty, declare_dependency(link_args: '-Wl,--exclude-libs,ALL')],
  }}
endif
