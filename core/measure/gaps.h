/* Notices when the kernel has silently stopped counting something. */
#ifndef CORE_MEASURE_GAPS_H
#define CORE_MEASURE_GAPS_H

#include "measure/counters/counters.h"
#include "measure/counters/target.h"

/* Warns of CPUs that went offline, and of threads that have no counts of their own. */
struct perfrig_error *gaps_warn(const struct counters *counters, struct target *target,
                                uint64_t measured_ns);
/* How long the target's tasks ran under the counters; 0 if none of those follows tasks. */
uint64_t gaps_counted_ns(const struct counters *counters);

/*
 * The kernel takes a task's events away when it executes a setuid, setcap or unreadable program,
 * and they then read as if it had done nothing. These are two signs of that.
 */
/* While the workload's own process can still be looked at. */
bool gaps_gained_privileges(int pid);
/* For counters that covered the whole workload: they saw little of the CPU time that it used. */
bool gaps_missed_cpu_time(const struct counters *counters, uint64_t used_ns);
/* After either sign. */
void gaps_withhold_detached(struct counters *counters);

#endif
