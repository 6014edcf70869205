unit_tests += []
unit_tests += ['stream/sideband', 'stream/simulations']
unit_tests += ['stream/queue']
