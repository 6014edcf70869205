# Linked with the shared library alone, as a user's program is.
test(
  'api/library',
  executable('api_library', 'library.c', link_with: libperfrig, dependencies: [sdk, cmocka]),
  timeout: 300,
)
test(
  'api/counters',
  executable(
    'api_counters',
    'counters.c',
    c_args: [
      '-DEXAMPLES="@0@/sdk/examples"'.format(meson.project_build_root()),
      '-DTOUCH_PAGES="@0@/tests/fixtures/touch-pages"'.format(meson.project_build_root()),
    ],
    link_with: libperfrig,
    dependencies: [sdk, cmocka, threads],
  ),
  timeout: 300,
)
