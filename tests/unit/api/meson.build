# Linked with the shared library alone, as a user's program is.
test(
  'api/library',
  executable('api_library', 'library.c', link_with: libperfrig, dependencies: [sdk, cmocka]),
  timeout: 300,
)
