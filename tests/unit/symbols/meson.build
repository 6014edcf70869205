unit_tests += ['symbols/space', 'symbols/table']
