/* Judges a run's samples against its counts and the job's limits. */
#ifndef CORE_MEASURE_COVERAGE_H
#define CORE_MEASURE_COVERAGE_H

#include "measure/run.h"

/* Copies the totals into the run's result, with each event's coverage, once it has its counts. */
struct perfrig_error *coverage_judge(struct run *run, const struct perfrig_sample_totals *totals,
                                     double new_tasks);

#endif
