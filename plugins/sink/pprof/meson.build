plugins += {'sink-pprof': {'sources': files('pprof.c', 'protobuf.c'), 'dependencies': [zlib]}}
