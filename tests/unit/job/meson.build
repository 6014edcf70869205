unit_tests += []
unit_tests += ['job/metrics']
unit_tests += ['job/command', 'job/events', 'job/job', 'job/reader']
