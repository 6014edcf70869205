/* Which workload runs when: warm-ups, then rounds of all of them in a seeded order. */
#ifndef CORE_MEASURE_SCHEDULE_H
#define CORE_MEASURE_SCHEDULE_H

#include "measure/run.h"
#include "measure/session.h"

struct schedule {
    struct rig *rig;
    const struct session_options *options;
    const struct commands **order; /* shuffled in place */
    size_t workload_count;
    uint64_t random;
    uint64_t start_ns;
    uint64_t runs_done;
    bool is_cut_short;
};

struct perfrig_error *schedule_run(struct schedule *schedule);

#endif
