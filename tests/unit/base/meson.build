unit_tests += ['base/units']
