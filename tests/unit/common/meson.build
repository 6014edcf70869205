# These test plugins/common, and so link it in place of the core.
foreach name : ['document', 'escape', 'grid', 'numbers']
  test(
    'common/' + name,
    executable(
      'common_' + name,
      name + '.c',
      include_directories: [core_include, '..'],
      dependencies: [plugin_common, jansson, cmocka],
    ),
  )
endforeach
