/* Adds up the runs of several ranks. */
#ifndef CORE_REPLAY_MERGE_SUM_H
#define CORE_REPLAY_MERGE_SUM_H

#include "replay/merge/files.h"

/*
 * Adds up runs that are in a round's order, and computes the metrics. `expected` is how many there
 * should be. Only a sum that `reports` tells the notices what is wrong with it.
 */
struct sum_request {
    const struct perfrig_run *const *runs;
    size_t count;
    size_t expected;
    bool reports;
};
struct perfrig_error *merge_sum(struct merge *merge, struct metrics *metrics,
                                const struct sum_request *request, struct perfrig_run **sum);

/* The number of runs, from the first on, that were on the same host. */
size_t runs_on_first_host(const struct perfrig_run *const *runs, size_t count);

#endif
