/* One pass of a run: one start of its workload, or one wait, under counters. */
#ifndef CORE_MEASURE_PASS_H
#define CORE_MEASURE_PASS_H

#include "measure/reporter.h"
#include "measure/runner.h"

/* With the number of passes added to its number, only the workload's regions count. */
struct perfrig_error *pass_measure(struct planner *planner, struct runner *runner,
                                   struct reporter *reporter, struct run *run, size_t number);

#endif
