unit_tests += []
unit_tests += ['stream/sideband', 'stream/simulations']
