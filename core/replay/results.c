#include "replay/results.h"

static struct perfrig_error *replay_run(const struct perfrig_run *run, struct stream *stream)
{
    const struct document_run *stored = (const struct document_run *)run;

    TRY(stream_begin_run(stream, run, NULL));
    for (size_t i = 0; i < stored->interval_count; i++)
        TRY(stream_interval(stream, stored->intervals[i]));
    return stream_end_run(stream, run);
}

struct perfrig_error *results_replay(const struct perfrig_results *results, struct stream *stream)
{
    TRY(stream_begin(stream, results));
    for (size_t i = 0; i < results->workload_count; i++)
        for (size_t k = 0; k < results->workloads[i]->run_count; k++)
            TRY(replay_run(results->workloads[i]->runs[k], stream));
    return stream_end(stream, results->complete);
}
