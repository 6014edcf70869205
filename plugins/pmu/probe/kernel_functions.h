/* The kernel's functions, by name or pattern. */
#ifndef PMU_PROBE_KERNEL_FUNCTIONS_H
#define PMU_PROBE_KERNEL_FUNCTIONS_H

#include "binary.h"
#include "common/pmu/tracefs.h"

struct perfrig_error *kernel_functions_find(const struct tracefs *tracefs, struct arena *arena,
                                            const char *wanted, struct sites *sites);

#endif
