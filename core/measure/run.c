#include "measure/run.h"

#include <string.h>

#include "plan/reasons.h"

void run_spare_files(const struct run *run)
{
    if (run->could_not_start && !run->result.repeat)
        stream_spare_files(run->rig->stream);
}

struct perfrig_error *run_begin(struct run *run, const struct perfrig_recording *recording)
{
    struct rig *rig = run->rig;

    if (!rig->has_begun)
        TRY(stream_begin(rig->stream, &rig->outline));
    rig->has_begun = true;
    run_spare_files(run);
    if (run->has_begun || run->is_warm_up)
        return NULL;
    TRY(stream_begin_run(rig->stream, &run->result, recording));
    run->has_begun = true;
    return NULL;
}

void run_fail(struct run *run, struct perfrig_error *error)
{
    if (!error)
        return;
    run->result.flags |= PERFRIG_RUN_FAILED;
    notices_fail(run->rig->notices, run->is_warm_up ? error_context(error, "warming up") : error);
}

static bool is_cut_short(const struct run *run)
{
    return run->rig->input.is_stopped || (run->result.flags & PERFRIG_RUN_FAILED);
}

struct perfrig_error *run_prepare(struct run *run)
{
    const struct commands *commands = run->commands;

    TRY(helpers_renew(&run->rig->helpers, &run->rig->input));
    if (!commands->prepare.argv)
        return NULL;

    const char *title = arena_printf(&run->arena, "`prepare` of %s", commands->title);
    TRY_ALLOC(title);
    TRY(run_unmeasured(&run->rig->child, &commands->prepare, &run->rig->input, title, 0));
    if (run->rig->input.is_stopped)
        run->result.flags |= PERFRIG_RUN_INTERRUPTED;
    return NULL;
}

/* With `repeat = auto`, a slow pass that always says the same must not spend the budget. */
static bool is_settled(const struct run *run, const struct plan_event *event)
{
    return !run->rig->job->run.repeat && run->result.repeat > 0 &&
           plan_event_is(event, PERFRIG_EVENT_WRAPPED) &&
           plan_event_has(event, PERFRIG_EVENT_EXACT);
}

static struct perfrig_error *run_pass(struct run *run, size_t number)
{
    run->needs_region_pass = false;
    TRY(run_prepare(run));
    if (!is_cut_short(run))
        TRY(pass_measure(run, number));
    /* Ctrl-C reaches the helpers too. */
    return control_input_has_stop(&run->rig->input) ? NULL : helpers_check(&run->rig->helpers);
}

static struct perfrig_error *run_passes(struct run *run)
{
    size_t pass_count = run->is_warm_up ? 1 : run->rig->plan->pass_count;

    for (size_t pass = 0; pass < pass_count && !is_cut_short(run); pass++) {
        TRY(run_pass(run, pass));
        if (run->needs_region_pass && !is_cut_short(run))
            TRY(run_pass(run, pass_count + pass));
    }
    VEC_FOREACH (event, &run->rig->plan->events) {
        if (run->is_warm_up || is_cut_short(run) || !plan_event_is(*event, PERFRIG_EVENT_WRAPPED) ||
            run->counts[(*event)->index].count || is_settled(run, *event))
            continue;
        TRY(wrapped_measure(run, *event));
        if (!run->rig->input.is_stopped)
            TRY(helpers_check(&run->rig->helpers));
    }
    return NULL;
}

/* A required event that opened but gave no value is as missing as one that did not open. */
static bool is_missed(const struct run *run, const struct plan_event *event,
                      const struct perfrig_count *count)
{
    /* What a sampling group is required for is its samples. */
    bool has_samples = event->group->sampling && run->result.samples && run->result.samples->count;
    /* These two have their values in other scopes than the total. */
    bool is_judged = plan_event_has(event, PERFRIG_EVENT_GAUGE) ||
                     (plan_event_has(event, PERFRIG_EVENT_PER_KIND) &&
                      !strncmp(count->scope, "instance:", strlen("instance:"))) ||
                     !strcmp(count->scope, "total");

    return is_judged && count->reason && count->reason != count_of_mixed_kinds &&
           event->group->required && !is_cut_short(run) && !has_samples &&
           !event->is_left_to_another;
}

static struct perfrig_error *report(struct run *run)
{
    CLEANUP(shared_reasons_free) struct shared_reasons missed = {0};
    count_list all = {0};

    VEC_FOREACH (event, &run->rig->plan->events) {
        count_list *counts = &run->counts[(*event)->index];

        if (!counts->count && !is_settled(run, *event)) {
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
            run->rig->notices,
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
    return stream_end_run(run->rig->stream, &run->result);
}

struct perfrig_error *run_measure(struct run *run)
{
    struct rig *rig = run->rig;

    run->result.workload = run->commands->label;
    run->result.hostname = rig->origin.hostname;
    run->result.rank = rig->origin.rank;
    TRY_ALLOC(run->counts = ARENA_ARRAY(&run->arena, count_list, rig->plan->events.count));

    struct perfrig_error *error = run_passes(run);
    map_free(&run->regions.known);
    if (error)
        run->result.flags |= PERFRIG_RUN_FAILED;
    return run->has_begun ? error_worst(error, report(run)) : error;
}
