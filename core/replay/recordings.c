#include "replay/recordings.h"

#include "lib/names.h"
#include "lib/pair_map.h"
#include "stream/record_stream.h"

/* A run that is to be replayed. */
struct item {
    struct perf_data *data;
    const struct described_run *run; /* NULL for all of the recording */
    const char *label;
    size_t part;      /* rises from one recording to the next */
    const char *file; /* its name in a comparison; else NULL */
};

typedef VEC(struct item) item_list;

static bool has_several_workloads(const struct description *description)
{
    VEC_FOREACH (run, &description->runs)
        if (strcmp(run->label, description->runs.items->label) != 0)
            return true;
    return false;
}

/* The repeats of a lone workload are one run, unless a sink needs them apart. */
static struct perfrig_error *list_items(const recording_list *recordings, struct perf_data *data,
                                        const char *file, uint32_t needs, struct arena *arena,
                                        item_list *items)
{
    const struct description *description = perf_data_description(data);
    const char *name = file ?: description->name;
    struct item item = {data, NULL, recordings->count == 1 ? "main" : name, items->count, file};
    bool has_labels = has_several_workloads(description);

    if (description->runs.count < 2 || (!has_labels && !file && !(needs & PERFRIG_NEED_RUNS))) {
        TRY_ALLOC(VEC_PUSH(arena, items, item));
        return NULL;
    }
    VEC_FOREACH (run, &description->runs) {
        item.run = run;
        if (has_labels)
            TRY_ALLOC(item.label = recordings->count == 1
                                       ? run->label
                                       : arena_printf(arena, "%s:%s", name, run->label));
        TRY_ALLOC(VEC_PUSH(arena, items, item));
    }
    return NULL;
}

/* As two sweeps, a file's workloads are each compared with their namesake in the other. */
static struct perfrig_error *name_by_file(struct arena *arena, const struct item *item,
                                          struct perfrig_workload *workload)
{
    struct perfrig_pair *param = ARENA_NEW(arena, struct perfrig_pair);

    TRY_ALLOC(param && (workload->params = arena_copy(arena, &param, sizeof(void *))));
    *param = (struct perfrig_pair){"workload", item->run->label};
    workload->name = item->file;
    workload->param_count = 1;
    return NULL;
}

/* As the job had them, so that the first is the baseline, whichever happened to run first. */
static int by_position(const void *left, const void *right)
{
    const struct item *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(a->part, b->part)
               ?: compare_numbers(a->run ? a->run->entry.position : 0, b->run ? b->run->entry.position : 0)
               ?: (a > b) - (a < b);
}

static struct perfrig_error *begin(const recording_list *recordings, const item_list *items,
                                   const struct job *job, struct arena *arena,
                                   struct stream *stream)
{
    VEC(const struct perfrig_workload *) workloads = {0};
    VEC(const struct item *) sorted = {0};
    LOCAL_NAMES(labels);

    VEC_FOREACH (item, items)
        TRY_ALLOC(VEC_PUSH(arena, &sorted, item));
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof(void *), by_position);
    VEC_FOREACH (each, &sorted) {
        const struct item *item = *each;
        size_t index = names_add(&labels, item->label);

        TRY_ALLOC(index != NO_NAME);
        if (index < workloads.count)
            continue;

        struct perfrig_workload *workload = ARENA_NEW(arena, struct perfrig_workload);
        TRY_ALLOC(workload && VEC_PUSH(arena, &workloads, workload));
        workload->name = workload->label = item->label;
        workload->command = perf_data_description(item->data)->command;
        if (item->file && item->label != item->file)
            TRY(name_by_file(arena, item, workload));
    }
    return stream_begin(stream, &(struct perfrig_results){
                                    .origin = &perf_data_description(recordings->items[0])->origin,
                                    .job = job->sections.items,
                                    .section_count = job->sections.count,
                                    .workloads = workloads.items,
                                    .workload_count = workloads.count,
                                    .compares_recordings = items->count && items->items->file,
                                });
}

static void flush_stream(void *stream)
{
    stream_flush(stream);
}

static bool deliver_batch(void *stream, const struct record_batch *batch)
{
    record_batch_deliver(batch, stream);
    return stream_has_sinks(stream);
}

static struct perfrig_error *deliver_intervals(struct perf_data *data, struct stream *stream)
{
    const struct perfrig_interval *interval;

    for (;;) {
        TRY(perf_data_next_interval(data, &interval));
        if (!interval || !stream_has_sinks(stream))
            return NULL;
        TRY(stream_interval(stream, interval));
    }
}

/* What stops the reading goes to the notices, since the sinks still get all that came before. */
static struct perfrig_error *replay_item(const struct item *item, struct notices *notices,
                                         struct stream *stream, bool *is_complete)
{
    struct perf_data *data = item->data;
    const struct description *description = perf_data_description(data);
    bool has_counts = description->has_counts;
    struct perfrig_run run = {
        .workload = item->label,
        .repeat = item->run ? item->run->entry.repeat : 0,
        .hostname = description->origin.hostname,
        .rank = -1,
    };

    if (item->run)
        TRY(perf_data_choose_run(data, item->run));
    TRY(stream_begin_run(stream, &run, has_counts ? NULL : &description->recording));
    perf_data_before_wait(data, flush_stream, stream);

    struct perfrig_error *error =
        has_counts ? deliver_intervals(data, stream) : perf_data_walk(data, deliver_batch, stream);
    *is_complete &= !error;
    if (error && error->code == EINTR) {
        run.flags |= PERFRIG_RUN_INTERRUPTED;
        error_free(error);
    } else {
        notices_fail(notices, error);
    }
    run.flags |= item->run && item->run->entry.has_failed ? PERFRIG_RUN_FAILED : 0;
    TRY(perf_data_fill_run(data, &run));
    return stream_end_run(stream, &run);
}

struct perfrig_error *recordings_replay(const recording_list *recordings, struct registry *registry,
                                        struct stream *stream, const char *const *compared)
{
    const struct services *services = registry_services(registry);
    CLEANUP(arena_free) struct arena arena = {0};
    item_list items = {0};
    bool is_complete = true;

    VEC_FOREACH (data, recordings)
        TRY(perf_data_start(*data, registry, stream_needs(stream))
                ?: list_items(recordings, *data, compared ? *compared++ : NULL,
                              stream_needs(stream), &arena, &items));
    TRY(begin(recordings, &items, services->job, &arena, stream));
    VEC_FOREACH (item, &items)
        TRY(replay_item(item, services->notices, stream, &is_complete));
    return stream_end(stream, is_complete);
}
