/* Which events a PMU can count at the same time. */
#ifndef PMU_CORE_COUNTERS_H
#define PMU_CORE_COUNTERS_H

#include "pmus.h"

/* Keeps what a vendor's table says of the counters that can take an event: "0,1,2,3", or "". */
struct perfrig_error *counters_note(struct core *core, const struct perfrig_attr *attr,
                                    const char *counters);
/* Whether a metric's constraint, on this machine, forbids its events to share a group. */
struct perfrig_error *counters_forbid_group(struct core *core, const char *constraint,
                                            bool *forbids);
struct perfrig_error *counters_group_fits(void *self, const struct perfrig_group *group,
                                          uint32_t *fits);

#endif
