unit_tests += ['plan/groups', 'plan/revise', 'plan/sampling']
