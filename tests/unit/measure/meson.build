unit_tests += ['measure/ring', 'measure/tally']
