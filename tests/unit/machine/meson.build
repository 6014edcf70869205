unit_tests += ['machine/encode', 'machine/permissions', 'machine/places']
