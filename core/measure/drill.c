#include "measure/drill.h"

#include <string.h>

#include "measure/counters/scope_table.h"

static struct perfrig_error *find_flag(struct run *run, struct metrics *metrics, const char *name,
                                       bool *is_flagged)
{
    count_list counts = {0};
    metric_list found;

    VEC_FOREACH (event, &run->plan->events)
        VEC_FOREACH (count, &run->counts[(*event)->index])
            TRY_ALLOC(VEC_PUSH(&run->arena, &counts, *count));
    TRY(metrics_evaluate(
        metrics,
        &(struct metric_input){counts.items, counts.count, run_seconds(&run->result), &run->result},
        &found));
    VEC_FOREACH (metric, &found)
        *is_flagged |=
            !strcmp((*metric)->name, name) && ((*metric)->flags & PERFRIG_METRIC_FLAGGED);
    return NULL;
}

static struct perfrig_error *withhold_pass(struct run *run, size_t pass)
{
    VEC_FOREACH (event, &run->plan->events) {
        struct perfrig_count *count;

        if ((*event)->pass != pass || (*event)->is_unsupported)
            continue;
        TRY_ALLOC((count = count_for_event(*event, "total", &run->arena)) &&
                  VEC_PUSH(&run->arena, &run->counts[(*event)->index], count));
        count_withhold(count, PERFRIG_NOT_COUNTED, count_not_drilled);
    }
    return NULL;
}

struct perfrig_error *drill_skip_pass(struct run *run, size_t pass, bool *is_skipped)
{
    const struct job *job = run->plan->job;
    const char *under = NULL;
    bool is_flagged = false;
    struct metrics *metrics;

    VEC_FOREACH (event, &run->plan->events)
        if ((*event)->pass == pass)
            under = (*event)->group->under;
    *is_skipped = false;
    if (!under || job->run.multiplex != MULTIPLEX_DRILL)
        return NULL;
    TRY(metrics_open(job, &metrics));

    struct perfrig_error *error = find_flag(run, metrics, under, &is_flagged);
    metrics_close(metrics);
    *is_skipped = !is_flagged;
    return error ?: is_flagged ? NULL : withhold_pass(run, pass);
}
