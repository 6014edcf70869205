/* A recording as a job of one workload and one run. */
#include <errno.h>

#include "replay/perfdata/perf_data.h"
#include "stream/records.h"

#define WORKLOAD "main"

static struct perfrig_error *begin(const struct perf_data *data, struct stream *stream,
                                   const struct job *job)
{
    struct perfrig_workload workload = {
        .name = WORKLOAD,
        .label = WORKLOAD,
        .command = perf_data_command(data),
    };
    struct perfrig_results outline = {
        .origin = perf_data_origin(data),
        .job = job->sections.items,
        .section_count = job->sections.count,
        .workloads = (const struct perfrig_workload *[]){&workload},
        .workload_count = 1,
    };

    return stream_begin(stream, &outline);
}

static void flush_stream(void *stream)
{
    stream_flush(stream);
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

static struct perfrig_error *deliver_batches(struct perf_data *data, struct stream *stream)
{
    struct record_batch batch;

    perf_data_before_wait(data, flush_stream, stream);
    do {
        TRY(perf_data_next(data, &batch));
        record_batch_deliver(&batch, stream);
    } while (!record_batch_is_empty(&batch) && stream_has_sinks(stream));
    return NULL;
}

struct perfrig_error *perf_data_replay(struct perf_data *data, struct stream *stream,
                                       struct registry *registry)
{
    const struct services *services = registry_services(registry);
    bool has_counts = perf_data_has_counts(data);
    struct perfrig_run run = {
        .workload = WORKLOAD,
        .hostname = perf_data_origin(data)->hostname,
        .rank = -1,
    };

    TRY(perf_data_start(data, registry, stream_needs(stream)));
    TRY(begin(data, stream, services->job));
    TRY(stream_begin_run(stream, &run, has_counts ? NULL : perf_data_recording(data)));

    struct perfrig_error *error =
        has_counts ? deliver_intervals(data, stream) : deliver_batches(data, stream);
    bool is_complete = !error;
    if (error && error->code == EINTR) {
        run.flags |= PERFRIG_RUN_INTERRUPTED;
        error_free(error);
    } else {
        notices_fail(services->notices, error);
    }
    TRY(perf_data_fill_run(data, &run));
    TRY(stream_end_run(stream, &run));
    return stream_end(stream, is_complete);
}
