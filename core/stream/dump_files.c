#include "stream/dump_files.h"

#include <math.h>
#include <string.h>

#include "plugin/output/path_codes.h"
#include "plugin/sink_paths.h"

static bool makes_dumps(const struct dump_files *dumps, const struct job *job)
{
    bool wants_snapshots = false;

    VEC_FOREACH (sink, dumps->sinks)
        wants_snapshots |= sink_needs(sink, PERFRIG_NEED_SNAPSHOTS);
    VEC_FOREACH (group, &job->groups)
        if (group->sampling && (group->sampling->overwrite || wants_snapshots))
            return true;
    return false;
}

void dump_files_choose(struct dump_files *dumps, const struct job *job)
{
    VEC_FOREACH (sink, dumps->sinks) {
        sink->is_per_dump =
            sink->pattern && path_codes_use(sink->pattern, 'n') && makes_dumps(dumps, job);
        dumps->are_wanted |= sink->is_per_dump;
    }
}

static struct perfrig_error *start_totals(struct dump_files *dumps,
                                          const struct perfrig_recording *recording)
{
    size_t count = recording ? recording->event_count : 0;
    const struct perfrig_event_samples **list = arena_alloc(&dumps->arena, count, sizeof(*list));

    dumps->event_totals = ARENA_ARRAY(&dumps->arena, struct perfrig_event_samples, count);
    TRY_ALLOC(list && dumps->event_totals);
    dumps->totals = (struct perfrig_sample_totals){.events = list};
    for (size_t i = 0; i < count; i++) {
        const struct perfrig_sampled_event *event = recording->events[i];

        dumps->event_totals[i] =
            (struct perfrig_event_samples){.name = event->name, .coverage = NAN};
        if (!event->attr || event->attr->sample_period)
            list[dumps->totals.event_count++] = &dumps->event_totals[i];
    }
    return NULL;
}

/* The first instance is there from the start, so that a wrong path is refused before the run. */
static struct perfrig_error *renew(struct dump_files *dumps, struct sink *sink)
{
    if (!sink->instance) {
        TRY(sink_open(sink));
        TRY(sink_claim_path(sink, dumps->sinks, dumps->store->results.origin, dumps->made));
        TRY(sink_start_output(sink, dumps->symbols));
    }
    return NULL;
}

/* The results with no workload but the running one, and no run but `run`, which may be NULL. */
struct excerpt {
    struct perfrig_results results;
    struct perfrig_workload workload;
    const struct perfrig_workload *workloads[1];
    const struct perfrig_run *runs[1];
};

static void make_excerpt(const struct dump_files *dumps, const struct perfrig_run *run,
                         struct excerpt *excerpt)
{
    const char *label = dumps->run->workload;
    const struct store_workload *kept = map_get(&dumps->store->by_label, label, strlen(label));

    *excerpt = (struct excerpt){dumps->store->results, kept->workload, {&excerpt->workload}, {run}};
    excerpt->workload.runs = excerpt->runs;
    excerpt->workload.run_count = run != NULL;
    excerpt->results.workloads = excerpt->workloads;
    excerpt->results.workload_count = 1;
    excerpt->results.complete = run != NULL;
}

struct perfrig_error *dump_files_open(struct dump_files *dumps, const struct perfrig_run *run,
                                      const struct perfrig_recording *recording)
{
    struct excerpt excerpt;

    TRY(dump_files_finish(dumps));
    if (!dumps->are_wanted)
        return NULL;
    TRY(start_totals(dumps, recording));
    dumps->run = run;
    make_excerpt(dumps, NULL, &excerpt);
    VEC_FOREACH (sink, dumps->sinks) {
        if (!sink->is_per_dump || sink->has_failed)
            continue;
        sink_fail(sink, renew(dumps, sink) ?: sink_begin(sink, &excerpt.results));
        SINK_CALL(sink, begin_run, run, recording);
        if (sink_needs(sink, PERFRIG_NEED_RECORDS) && dumps->sideband.records.count)
            SINK_CALL(sink, records, dumps->sideband.records.items, dumps->sideband.records.count);
    }
    return NULL;
}

void dump_files_take_samples(struct dump_files *dumps, const struct perfrig_sample *const *samples,
                             size_t count)
{
    for (size_t i = 0; dumps->run && i < count; i++) {
        struct perfrig_event_samples *totals = &dumps->event_totals[samples[i]->event->index];

        dumps->totals.count++;
        totals->count++;
        totals->period += samples[i]->period;
    }
}

struct perfrig_error *dump_files_take_record(struct dump_files *dumps,
                                             const struct perfrig_record *record)
{
    if (!dumps->are_wanted)
        return NULL;
    if (record->type == PERFRIG_RECORD_LOST || record->type == PERFRIG_RECORD_LOST_SAMPLES)
        dumps->totals.lost += record->as.lost.count;
    dumps->totals.throttled += record->type == PERFRIG_RECORD_THROTTLE;
    return sideband_keep(&dumps->sideband, record, dumps->notices);
}

struct perfrig_error *dump_files_finish(struct dump_files *dumps)
{
    struct excerpt excerpt;

    if (!dumps->run)
        return NULL;

    struct perfrig_error *error = store_gather_warnings(dumps->store, dumps->notices);
    struct perfrig_run run = *dumps->run;

    run.samples = &dumps->totals;
    make_excerpt(dumps, &run, &excerpt);
    VEC_FOREACH (sink, dumps->sinks)
        if (sink->is_per_dump) {
            SINK_CALL(sink, end_run, &run);
            sink_end(sink, &excerpt.results);
        }
    arena_free(&dumps->arena);
    dumps->run = NULL;
    dumps->made++;
    return error;
}

void dump_files_free(struct dump_files *dumps)
{
    sideband_free(&dumps->sideband);
    arena_free(&dumps->arena);
}
