unit_tests += []
unit_tests += ['job/metrics']
