unit_tests += ['decode/record', 'decode/sample']
