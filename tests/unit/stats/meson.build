unit_tests += ['stats/stats']
