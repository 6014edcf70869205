unit_tests += ['plugin/output']
