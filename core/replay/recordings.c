#include "replay/recordings.h"

#include "stream/record_stream.h"

static const char *label_of(const recording_list *recordings, const struct perf_data *data)
{
    return recordings->count == 1 ? "main" : perf_data_description(data)->name;
}

static struct perfrig_error *begin(const recording_list *recordings, const struct job *job,
                                   struct stream *stream)
{
    CLEANUP(arena_free) struct arena arena = {0};
    VEC(const struct perfrig_workload *) workloads = {0};

    VEC_FOREACH (data, recordings) {
        struct perfrig_workload *workload = ARENA_NEW(&arena, struct perfrig_workload);

        TRY_ALLOC(workload && VEC_PUSH(&arena, &workloads, workload));
        workload->name = workload->label = label_of(recordings, *data);
        workload->command = perf_data_description(*data)->command;
    }
    return stream_begin(stream, &(struct perfrig_results){
                                    .origin = &perf_data_description(recordings->items[0])->origin,
                                    .job = job->sections.items,
                                    .section_count = job->sections.count,
                                    .workloads = workloads.items,
                                    .workload_count = workloads.count,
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
static struct perfrig_error *replay_recording(struct perf_data *data, const char *label,
                                              struct notices *notices, struct stream *stream,
                                              bool *is_complete)
{
    const struct description *description = perf_data_description(data);
    bool has_counts = description->has_counts;
    struct perfrig_run run = {
        .workload = label,
        .hostname = description->origin.hostname,
        .rank = -1,
    };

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
    TRY(perf_data_fill_run(data, &run));
    return stream_end_run(stream, &run);
}

struct perfrig_error *recordings_replay(const recording_list *recordings, struct registry *registry,
                                        struct stream *stream)
{
    const struct services *services = registry_services(registry);
    bool is_complete = true;

    VEC_FOREACH (data, recordings)
        TRY(perf_data_start(*data, registry, stream_needs(stream)));
    TRY(begin(recordings, services->job, stream));
    VEC_FOREACH (data, recordings)
        TRY(replay_recording(*data, label_of(recordings, *data), services->notices, stream,
                             &is_complete));
    return stream_end(stream, is_complete);
}
