unit_tests += ['measure/ring', 'measure/counter_totals', 'measure/user_read']
unit_tests += ['measure/counter_sums', 'measure/readings', 'measure/histogram', 'measure/deadline']
