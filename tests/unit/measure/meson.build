unit_tests += ['measure/ring', 'measure/tally', 'measure/user_read']
