unit_tests += ['lib/containers']
