unit_tests += ['replay/replay']
