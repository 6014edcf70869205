/* A sink with %n in its path lives through a whole job for each dump of a flight recorder. */
#include <math.h>
#include <string.h>

#include "stream/state.h"

static bool makes_dumps(const struct stream *stream)
{
    bool wants_snapshots = false;

    VEC_FOREACH (outlet, &stream->outlets)
        wants_snapshots |= outlet_needs(outlet, PERFRIG_NEED_SNAPSHOTS);
    VEC_FOREACH (group, &stream->job->groups)
        if (group->sampling && (group->sampling->overwrite || wants_snapshots))
            return true;
    return false;
}

void dump_files_choose(struct stream *stream)
{
    VEC_FOREACH (outlet, &stream->outlets) {
        outlet->is_per_dump = outlet->sink->is_per_dump && makes_dumps(stream);
        stream->dumps.are_wanted |= outlet->is_per_dump;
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
static struct perfrig_error *renew(struct stream *stream, struct outlet *outlet)
{
    if (!outlet->sink) {
        TRY(sink_open(stream->registry, outlet->section, &outlet->sink));
        TRY(stream_start_output(stream, outlet));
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

static void make_excerpt(const struct stream *stream, const struct perfrig_run *run,
                         struct excerpt *excerpt)
{
    const char *label = stream->run.workload;
    const struct store_workload *kept = map_get(&stream->store.by_label, label, strlen(label));

    *excerpt = (struct excerpt){stream->store.results, kept->workload, {&excerpt->workload}, {run}};
    excerpt->workload.runs = excerpt->runs;
    excerpt->workload.run_count = run != NULL;
    excerpt->results.workloads = excerpt->workloads;
    excerpt->results.workload_count = 1;
    excerpt->results.complete = run != NULL;
}

struct perfrig_error *dump_files_open(struct stream *stream)
{
    struct dump_files *dumps = &stream->dumps;
    struct excerpt excerpt;

    TRY(dump_files_finish(stream));
    if (!dumps->are_wanted)
        return NULL;
    TRY(start_totals(dumps, stream->recording));
    make_excerpt(stream, NULL, &excerpt);
    dumps->is_open = true;
    VEC_FOREACH (outlet, &stream->outlets) {
        if (!outlet->is_per_dump || outlet->has_failed)
            continue;
        outlet_fail(outlet, renew(stream, outlet) ?: outlet_begin(outlet, &excerpt.results));
        OUTLET_CALL(outlet, begin_run, &stream->run, stream->recording);
        if (outlet_needs(outlet, PERFRIG_NEED_RECORDS) && dumps->sideband.records.count)
            OUTLET_CALL(outlet, records, dumps->sideband.records.items,
                        dumps->sideband.records.count);
    }
    return NULL;
}

void dump_files_take_samples(struct stream *stream, const struct perfrig_sample *const *samples,
                             size_t count)
{
    struct dump_files *dumps = &stream->dumps;

    for (size_t i = 0; dumps->is_open && i < count; i++) {
        struct perfrig_event_samples *totals = &dumps->event_totals[samples[i]->event->index];

        dumps->totals.count++;
        totals->count++;
        totals->period += samples[i]->period;
    }
}

struct perfrig_error *dump_files_take_record(struct stream *stream,
                                             const struct perfrig_record *record)
{
    struct dump_files *dumps = &stream->dumps;

    if (!dumps->are_wanted)
        return NULL;
    if (record->type == PERFRIG_RECORD_LOST || record->type == PERFRIG_RECORD_LOST_SAMPLES)
        dumps->totals.lost += record->as.lost.count;
    dumps->totals.throttled += record->type == PERFRIG_RECORD_THROTTLE;
    return sideband_keep(&dumps->sideband, record, stream->notices);
}

struct perfrig_error *dump_files_finish(struct stream *stream)
{
    struct dump_files *dumps = &stream->dumps;
    struct perfrig_run run = stream->run;
    struct excerpt excerpt;

    if (!dumps->is_open)
        return NULL;

    struct perfrig_error *error = stream_gather_warnings(stream);
    run.samples = &dumps->totals;
    make_excerpt(stream, &run, &excerpt);
    VEC_FOREACH (outlet, &stream->outlets)
        if (outlet->is_per_dump) {
            OUTLET_CALL(outlet, end_run, &run);
            outlet_end(outlet, &excerpt.results);
        }
    arena_free(&dumps->arena);
    dumps->is_open = false;
    dumps->made++;
    return error;
}

void dump_files_free(struct dump_files *dumps)
{
    sideband_free(&dumps->sideband);
    arena_free(&dumps->arena);
}
