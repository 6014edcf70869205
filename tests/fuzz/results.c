/* Reads a results file, and replays it through its own metrics and checks. */
#include <string.h>

#include "replay/results.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct perfrig_error *replay(const struct services *services,
                                    const struct perfrig_results *results)
{
    struct registry *registry;
    struct stream *stream = NULL;

    TRY(registry_open(services, &registry));

    struct perfrig_error *error = stream_open(registry, &stream) ?: results_replay(results, stream);
    stream_close(stream);
    registry_close(registry);
    return error;
}

/* The input is not to name files that are then read. */
static bool reads_files(const struct job *job, const struct perfrig_results *results)
{
    VEC_FOREACH (check, &job->checks)
        if (check->baseline &&
            (!results->workload_count || strcmp(check->baseline, results->workloads[0]->name) != 0))
            return true;
    return false;
}

static struct perfrig_error *parse_and_replay(const char *bytes, size_t size)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(notices_free) struct notices notices = NOTICES_INIT;
    const struct perfrig_results *results;
    struct job *job;

    TRY(saved_parse(&arena, "input", bytes, size, &results));

    struct job_request request = {
        .is_replay = true, .stored = results->job, .stored_count = results->section_count};
    TRY(job_load(&request, &notices, &job));

    struct services services = {.job = job, .notices = &notices};
    struct perfrig_error *error = reads_files(job, results) ? NULL : replay(&services, results);
    job_free(job);
    return error;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    error_free(parse_and_replay((const char *)bytes, size));
    return 0;
}
