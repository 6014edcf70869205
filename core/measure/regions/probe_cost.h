/* What a probe in a program costs on this machine. */
#ifndef CORE_MEASURE_REGIONS_PROBE_COST_H
#define CORE_MEASURE_REGIONS_PROBE_COST_H

#include "machine/machine.h"

/* Times one on an empty function of this process. *ns is 0 if the kernel allows none. */
struct perfrig_error *probe_cost_measure(struct machine *machine, uint64_t *ns);

#endif
