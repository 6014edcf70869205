plugins += {
  'pmu-msr': {'sources': files('device.c', 'msr.c', 'powercap.c', 'registers.c', 'sysfs_pmus.c')},
}
