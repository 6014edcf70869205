#include "measure/instruments.h"

/* With nothing left to count, the job goes on for its times alone, and should say why. */
static void warn_if_nothing_counts(const struct plan *plan)
{
    VEC_FOREACH (event, &plan->events)
        if (!(*event)->is_unsupported || (*event)->is_left_to_another)
            return;
    if (plan->events.count) {
        const struct plan_event *first = plan->events.items[0];
        struct perfrig_error *warning =
            error_new(PERFRIG_OK, "no event can be counted: %s", first->passed_over);

        notices_fail(plan->notices,
                     first->remedy ? error_remedy(warning, "%s", first->remedy) : warning);
    }
}

/* Another member is not put in the leader's place: that would be a silent fall-back. */
static void warn_of_missing_samplers(const struct plan *plan)
{
    VEC_FOREACH (event, &plan->events)
        if ((*event)->is_unsupported && plan_event_samples(*event) && !(*event)->group->quiet)
            notices_warn(plan->notices, "there will be no samples of %s: %s", (*event)->name,
                         (*event)->passed_over);
}

struct perfrig_error *instruments_open(struct instruments *instruments, struct planner *planner,
                                       struct target *target, size_t pass, bool is_warm_up,
                                       struct arena *arena)
{
    struct counters *counters = &instruments->counters;

    TRY(counters_open(planner, target, pass, arena, counters));
    warn_if_nothing_counts(counters->plan);
    warn_of_missing_samplers(counters->plan);
    TRY(threads_open(counters, &instruments->threads));
    TRY(scope_table_build(counters, &instruments->scopes));
    if (!is_warm_up)
        TRY(sampler_open(counters, &instruments->sampler));
    if (!is_warm_up)
        TRY(timers_open(counters, &instruments->timers));
    return counters_prepare(counters);
}

void instruments_close(struct instruments *instruments)
{
    sampler_close(instruments->sampler);
    timers_close(&instruments->timers);
    threads_close(&instruments->threads);
    counters_close(&instruments->counters);
}

struct perfrig_error *instruments_connect(struct instruments *instruments,
                                          const struct target *target, struct stream *stream,
                                          const struct control *control)
{
    instruments->stream = stream;
    if (instruments->sampler || instruments->counters.plan->interval_ns)
        TRY(sink_thread_start(stream, control, &instruments->sink_thread));
    return instruments->sampler
               ? sampler_start(instruments->sampler, target, stream, instruments->sink_thread)
               : NULL;
}

static struct perfrig_error *deliver_interval(struct sink_work *work)
{
    return stream_interval(work->context, (const void *)work->bytes);
}

static struct perfrig_error *fill_interval(const struct scope_table *scopes, struct sink_work *work,
                                           struct perfrig_interval *interval)
{
    const char *withheld = interval->measured_ns ? NULL : "measuring was paused";
    count_list counts = {0};

    VEC_FOREACH (event, &scopes->counters->plan->events)
        TRY(scope_table_counts(scopes, *event, SPAN_INTERVAL,
                               plan_event_takes_waits(*event)
                                   ? "a wait is known only once it ends, so there is only a total"
                                   : withheld,
                               &work->arena, &counts));
    interval->counts = counts.items;
    interval->count_count = counts.count;
    work->weight += 1024 + 2 * counts.count * sizeof(struct perfrig_count);
    return NULL;
}

struct perfrig_error *instruments_send_interval(struct instruments *instruments, uint64_t time_ns,
                                                uint64_t measured_ns)
{
    struct sink_work *work =
        sink_work_new(deliver_interval, instruments->stream, sizeof(struct perfrig_interval));
    TRY_ALLOC(work);

    struct perfrig_interval *interval = (void *)work->bytes;
    *interval = (struct perfrig_interval){.time_ns = time_ns, .measured_ns = measured_ns};

    struct perfrig_error *error = fill_interval(&instruments->scopes, work, interval)
                                      ?: sampler_see_interval(instruments->sampler, interval);
    if (error)
        sink_work_free(work);
    else
        sink_thread_send(instruments->sink_thread, work);
    return error;
}
