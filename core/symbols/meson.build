core_sources += files(
  'binary.c',
  'dso.c',
  'frame_pointers.c',
  'go_table.c',
  'jit.c',
  'jitdump.c',
  'kallsyms.c',
  'kernel.c',
  'lookup.c',
  'search.c',
  'source.c',
  'space.c',
  'stack.c',
  'symbols.c',
  'table.c',
  'tasks.c',
  'truncation.c',
  'unwind.c',
  'wait_reason.c',
)

core_headers = declare_dependency(include_directories: core_include)

libdw = dependency('libdw', required: get_option('libdw'))
if libdw.found()
  private_modules += {'elf': {
    'sources': files(
      'go_table.c',
      'modules/bounds.c',
      'modules/dwarf.c',
      'modules/elf.c',
      'modules/frames.c',
      'modules/functions.c',
      'modules/inlines.c',
      'modules/lines.c',
      'modules/plt.c',
    ),
    'dependencies': [
      core_headers,
      libdw,
      dependency('libdeflate'),
      dependency('liblzma'),
      zlib,
      zstd,
      declare_dependency(compile_args: zstd.found() ? '-DHAVE_ZSTD' : []),
    ],
  }}
endif

libdebuginfod = dependency('libdebuginfod', required: get_option('debuginfod'))
if libdebuginfod.found()
  private_modules += {'debuginfod': {
    'sources': files('modules/debuginfod.c'),
    'dependencies': [core_headers, libdebuginfod],
  }}
endif

# meson remembers a missing header even after its package is installed, but not a missing library.
libiberty = cc.find_library('iberty', required: get_option('demangle'))
if libiberty.found()
  libiberty = cc.find_library(
    'iberty',
    has_headers: 'libiberty/demangle.h',
    required: get_option('demangle'),
  )
endif
if libiberty.found()
  private_modules += {'demangle': {
    'sources': files('modules/demangle.c'),
    'dependencies': [core_headers, libiberty, declare_dependency(link_args: '-Wl,--exclude-libs,ALL')],
  }}
endif
