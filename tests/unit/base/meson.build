unit_tests += ['base/containers', 'base/units']
