#include "replay/results.h"

#include <string.h>
#include <strings.h>

static bool changes_outcomes(const struct job_request *request)
{
    VEC_FOREACH (setting, &request->settings)
        if (strncasecmp(*setting, "sink.", strlen("sink.")) != 0)
            return true;
    return request->path;
}

static bool uses_variables(const struct perfrig_section *section)
{
    for (size_t i = 0; i < section->key_count; i++)
        if (strstr(section->keys[i]->value, "${"))
            return true;
    return false;
}

struct perfrig_error *results_fill_request(struct arena *arena,
                                           const struct perfrig_results *results,
                                           struct job_request *request)
{
    VEC(const struct perfrig_section *) sections = {0};
    bool needs_all = changes_outcomes(request);

    for (size_t i = 0; i < results->section_count; i++) {
        const struct perfrig_section *section = results->job[i];

        if (needs_all || (!strcmp(section->kind, "metric") && !uses_variables(section)))
            TRY_ALLOC(VEC_PUSH(arena, &sections, section));
    }
    request->is_replay = true;
    request->stored = sections.items;
    request->stored_count = sections.count;
    return NULL;
}

static struct perfrig_error *replay_run(const struct perfrig_run *run, struct stream *stream)
{
    const struct saved_run *stored = (const struct saved_run *)run;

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
