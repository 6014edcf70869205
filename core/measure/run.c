#include "measure/run.h"

#include <string.h>

#include "plan/reasons.h"

void run_fail(struct run *run, struct perfrig_error *error)
{
    if (!error)
        return;
    run->result.flags |= PERFRIG_RUN_FAILED;
    notices_fail(run->plan->notices, run->is_warm_up ? error_context(error, "warming up") : error);
}

/* With `repeat = auto`, a slow pass that always says the same must not spend the budget. */
bool run_is_settled(const struct run *run, const struct plan_event *event)
{
    return !run->plan->job->run.repeat && run->result.repeat > 0 &&
           plan_event_is(event, PERFRIG_EVENT_WRAPPED) &&
           plan_event_has(event, PERFRIG_EVENT_EXACT);
}

/* A required event that opened but gave no value is as missing as one that did not open. */
static bool is_missed(const struct run *run, const struct plan_event *event,
                      const struct perfrig_count *count)
{
    /* What a sampling group is required for is its samples. */
    bool has_samples = event->group->sampling && run->result.samples && run->result.samples->count;
    /* These two have their values in other scopes than the total. */
    bool is_judged =
        plan_event_has(event, PERFRIG_EVENT_GAUGE) ||
        (plan_event_has(event, PERFRIG_EVENT_PER_KIND) && starts_with(count->scope, "instance:")) ||
        !strcmp(count->scope, "total");

    return is_judged && count->reason && count->reason != count_of_mixed_kinds &&
           count->reason != count_not_drilled && event->job->required && !run_is_cut_short(run) &&
           !has_samples && !event->is_left_to_another;
}

struct perfrig_error *run_gather(struct run *run)
{
    CLEANUP(shared_reasons_free) struct shared_reasons missed = {0};
    count_list all = {0};

    VEC_FOREACH (event, &run->plan->events) {
        count_list *counts = &run->counts[(*event)->index];

        if (!counts->count && !run_is_settled(run, *event)) {
            struct perfrig_count *count = count_for_event(*event, "total", &run->arena);

            TRY_ALLOC(count && VEC_PUSH(&run->arena, counts, count));
            if (!count->reason)
                count_withhold(count, PERFRIG_NOT_COUNTED, "the run ended before it was counted");
        }
        VEC_FOREACH (count, counts) {
            if (is_missed(run, *event, *count))
                TRY(shared_reasons_add(&missed, *event, (*count)->reason));
            TRY_ALLOC(VEC_PUSH(&run->arena, &all, *count));
        }
    }
    VEC_FOREACH (shared, &missed)
        notices_fail(
            run->plan->notices,
            error_at(error_new(PERFRIG_UNAVAILABLE, "%s %s no value: %s", shared->names.data,
                               shared->count > 1 ? "have" : "has", shared->reason),
                     shared->first->job->place));
    if (!run->regions.is_incomplete) {
        VEC_FOREACH (count, &run->regions.counts)
            TRY_ALLOC(VEC_PUSH(&run->arena, &all, *count));
        run->result.regions = run->regions.regions.items;
        run->result.region_count = run->regions.regions.count;
    }
    run->result.counts = all.items;
    run->result.count_count = all.count;
    run->result.metrics = run->extracted.items;
    run->result.metric_count = run->extracted.count;
    return NULL;
}
