/* How a check names workloads: `sort` is all of that name, `sort[threads=4]` those with that value.
 */
#ifndef CORE_JOB_SELECTOR_H
#define CORE_JOB_SELECTOR_H

#include <perfrig/results.h>
#include <stdbool.h>

bool selector_matches(const char *selector, const struct perfrig_workload *workload);
/* It matches `baseline`, whose values are also those of `other` wherever it leaves them open. */
bool selector_pairs(const char *selector, const struct perfrig_workload *baseline,
                    const struct perfrig_workload *other);

#endif
