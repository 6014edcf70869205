subdir('fixtures')
subdir('unit')
if get_option('fuzzers')
  subdir('fuzz')
endif
