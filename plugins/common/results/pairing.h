/* Which workload another is compared with, in sinks that show differences. */
#ifndef COMMON_RESULTS_PAIRING_H
#define COMMON_RESULTS_PAIRING_H

#include <perfrig/results.h>

/*
 * One of results->baseline, if there is that file. Else the workload with the name or label
 * `wanted`, or with NULL the first's name; of a sweep, the one with the same parameters. NULL if
 * there is none, or it is the workload itself.
 */
const struct perfrig_workload *baseline_of(const struct perfrig_results *results,
                                           const struct perfrig_workload *workload,
                                           const char *wanted);
/* The same measure in the old results file. NULL if there is none, or it was measured otherwise. */
const struct perfrig_summary *old_summary_of(const struct perfrig_results *results,
                                             const struct perfrig_workload *workload,
                                             const struct perfrig_summary *summary);

#endif
