/* Shares the hardware counters out, for `multiplex = passes` and `forbid`. */
#ifndef CORE_MEASURE_COUNTERS_PASSES_H
#define CORE_MEASURE_COUNTERS_PASSES_H

#include "plan/plan.h"

/* Gives each event its pass, by trying which groups the PMUs can hold at once. */
struct perfrig_error *passes_assign(struct plan *plan, size_t *pass_count);

#endif
