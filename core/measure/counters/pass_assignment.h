/* Shares the hardware counters out, for `multiplex = passes` and `forbid`. */
#ifndef CORE_MEASURE_COUNTERS_PASS_ASSIGNMENT_H
#define CORE_MEASURE_COUNTERS_PASS_ASSIGNMENT_H

#include "plan/planner.h"

/* Gives each event its pass, by trying which groups the PMUs can hold at once. */
struct perfrig_error *passes_assign(struct planner *planner);
/* Refuses what is sure to fail there, without asking the kernel. */
struct perfrig_error *passes_check(const struct plan *plan);

#endif
