/* What the passes of one repetition of one workload have found. */
#ifndef CORE_MEASURE_RUN_H
#define CORE_MEASURE_RUN_H

#include "job/metrics.h"
#include "measure/regions/region.h"
#include "stream/stream.h"

struct run {
    const struct plan *plan;
    const struct launches *workload; /* NULL if the job has none */
    bool is_warm_up;
    struct arena arena;
    struct perfrig_run result;
    count_list *counts; /* for each of the plan's events */
    metric_list extracted;
    struct region_findings regions;
    bool needs_region_pass; /* the last pass found regions, and left some of their groups out */
    bool has_begun;         /* the sinks know of it */
    bool could_not_start;
    bool is_stopped;
};

static inline bool run_is_cut_short(const struct run *run)
{
    return run->is_stopped || (run->result.flags & PERFRIG_RUN_FAILED);
}

/* Reports the workload's failure, if there is one, and marks the run. */
void run_fail(struct run *run, struct perfrig_error *error);
/* Whether this run can do without the event's pass. */
bool run_is_settled(const struct run *run, const struct plan_event *event);
/* Puts all that was found into the result. */
struct perfrig_error *run_gather(struct run *run);

#endif
