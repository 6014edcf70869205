cmocka = dependency('cmocka')

# Each folder mirrors one of core/, and adds its files without ".c".
unit_tests = []
subdir('lib')
subdir('base')
subdir('records')
subdir('expr')
subdir('stats')
subdir('symbols')
subdir('machine')
subdir('job')
subdir('plugin')
subdir('plan')
subdir('stream')
subdir('measure')
subdir('replay')
subdir('api')
subdir('common')

foreach name : unit_tests
  test(
    name,
    executable(name.underscorify(), name + '.c', dependencies: [core, cmocka]),
    workdir: meson.project_source_root(),
    suite: name.startswith('measure/') ? 'threads' : [],
    timeout: 300,
  )
endforeach
