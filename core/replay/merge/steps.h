/* What the parts of merging share. */
#ifndef CORE_REPLAY_MERGE_STEPS_H
#define CORE_REPLAY_MERGE_STEPS_H

#include "replay/merge/merge.h"

typedef VEC(const struct perfrig_run *) run_list;

/* The ranks' runs of one repeat of a workload, by host and then by rank. */
struct round {
    run_list runs;
    struct perfrig_run *sum;
};
typedef VEC(struct round *) round_list;

/* Reports a fault of the input, which the merge survives. */
void merge_fault(struct merge *merge, struct perfrig_error *error);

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

struct perfrig_error *merge_spreads(struct merge *merge, struct metrics *metrics,
                                    const round_list *rounds, struct perfrig_workload *workload);

/* Gives the results the ranks' verdicts and warnings. */
struct perfrig_error *merge_verdicts(struct merge *merge, struct perfrig_results *results);

/* The number of runs, from the first on, that were on the same host. */
size_t runs_on_first_host(const struct perfrig_run *const *runs, size_t count);

#endif
