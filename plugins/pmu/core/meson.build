# Only libpfm4's headers are used here: the library is loaded when a name first needs it.
# It is looked for first, since meson remembers a missing header even after its package is installed.
has_libpfm = (
  cc.find_library('pfm', required: get_option('libpfm')).found()
  and cc.has_header('perfmon/pfmlib_perf_event.h', required: get_option('libpfm'))
)

plugins += {
  'pmu-core': {
    'sources': files(
      'core.c',
      'counters.c',
      'formula_text.c',
      'formulas.c',
      'libpfm_names.c',
      'own_formulas.c',
      'pmus.c',
      'tables/mapfile.c',
      'tables/table.c',
      'tables/tables.c',
      'topdown.c',
      'vendor.c',
    ),
    'dependencies': [
      cc.find_library('dl', required: false),
      not has_libpfm ? [] : declare_dependency(
        sources: files('libpfm.c', 'models.c'),
        compile_args: '-DHAVE_LIBPFM',
      ),
    ],
  },
}
table_compiler = files('tables/compile.c')
table_compiler_main = files('tables/compile_all.c', 'tables/mapfile.c')
