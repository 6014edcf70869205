/* What runs when: warm-ups, then rounds of all workloads in a seeded order, each run in passes. */
#ifndef CORE_MEASURE_SCHEDULE_H
#define CORE_MEASURE_SCHEDULE_H

#include "measure/progress.h"
#include "measure/reporter.h"
#include "measure/runner.h"

struct schedule {
    struct planner *planner;
    struct runner *runner;
    struct reporter *reporter;
    void (*show_progress)(void *context, const struct progress *progress); /* or NULL */
    void *context;
    uint64_t start_ns;
    uint64_t random; /* at first, the seed */
    uint64_t runs_done;
    bool is_cut_short;
};

/* The fewest that are worth having, and for which `repeat = auto` leaves time once they are due. */
#define SCHEDULE_PROFILING_ROUNDS 5

struct perfrig_error *schedule_run(struct schedule *schedule);
/* Runs each of these workloads once, having shuffled them. */
struct perfrig_error *schedule_round(struct schedule *schedule, const struct launches **order,
                                     size_t count, bool is_warm_up, uint64_t repeat);

#endif
