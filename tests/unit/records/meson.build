unit_tests += ['records/record', 'records/sample']
