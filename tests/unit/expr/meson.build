unit_tests += ['expr/expr']
