/* How ranks and hosts differ. Each one's figure is its mean over the repeats that all finished. */
#ifndef CORE_REPLAY_MERGE_SPREADS_H
#define CORE_REPLAY_MERGE_SPREADS_H

#include "replay/merge/sum.h"

typedef VEC(const struct perfrig_run *) run_list;

/* The ranks' runs of one repeat of a workload, by host and then by rank. */
struct round {
    run_list runs;
    struct perfrig_run *sum;
};
typedef VEC(struct round *) round_list;

struct perfrig_error *merge_spreads(struct merge *merge, struct metrics *metrics,
                                    const round_list *rounds, struct perfrig_workload *workload);

#endif
