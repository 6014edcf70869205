plugins += {'pmu-msr': {'sources': files('device.c', 'msr.c', 'registers.c', 'sysfs_pmus.c')}}
