#include "replay/results.h"

#include <string.h>
#include <strings.h>

/* A results file is JSON, perhaps after a byte order mark. */
static struct perfrig_error *check_is_text(const struct input *input)
{
    if (input->available && !memchr(input->next, '\0', MIN(input->available, sizeof(uint64_t))))
        return NULL;
    if (input->available >= 2 && input->next[0] >= 0xfe && input->next[1] >= 0xfe)
        return NULL;
    return error_at(error_new(PERFRIG_BAD_INPUT,
                              input->available ? "this is neither perf.data nor a results file"
                                               : "the file is empty: it ends at byte offset 0"),
                    input->name);
}

struct perfrig_error *results_load(struct arena *arena, struct input *input,
                                   const struct perfrig_results **results)
{
    LOCAL_BUFFER(text);

    TRY(check_is_text(input));
    if (input->size <= SAVED_SIZE_LIMIT)
        TRY(input_skip(input, SAVED_SIZE_LIMIT + 1, &text));
    if (MAX(input->size, text.length) > SAVED_SIZE_LIMIT)
        return error_at(error_new(PERFRIG_BAD_INPUT,
                                  "this is not perf.data, and is over the limit of %zu MB for a "
                                  "results file",
                                  SAVED_SIZE_LIMIT >> 20),
                        input->name);
    return saved_parse(arena, input->name, text.data, text.length, results);
}

void results_report_failures(struct notices *notices, const char *path,
                             const struct perfrig_results *results)
{
    /* A sum that lacks a rank would pass for an improvement. */
    if (!results->complete && results->workload_count && results->workloads[0]->merged_count)
        notices_fail(notices, error_new(PERFRIG_BAD_INPUT, "%s is from an incomplete merge", path));
    else if (!results->complete)
        notices_warn(notices, "%s is from a job that was cut short", path);
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];
        size_t failed = 0;

        for (size_t k = 0; k < workload->run_count; k++)
            failed += !!(workload->runs[k]->flags & PERFRIG_RUN_FAILED);
        if (failed)
            notices_fail(notices, error_new(PERFRIG_WORKLOAD_FAILED,
                                            "%s: workload '%s' failed in %zu of %zu runs", path,
                                            workload->label, failed, workload->run_count));
    }
}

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

static bool has_verdict(const struct perfrig_results *results, const char *name)
{
    for (size_t i = 0; i < results->check_count; i++)
        if (!strcmp(results->checks[i]->name, name))
            return true;
    return false;
}

/* Such a check is judged now, or the file would pass a gate that never looked at it. */
static bool has_unjudged_check(const struct perfrig_results *results)
{
    for (size_t i = 0; i < results->section_count; i++)
        if (!strcasecmp(results->job[i]->kind, "check") &&
            !has_verdict(results, results->job[i]->name))
            return true;
    return false;
}

struct perfrig_error *results_fill_request(struct arena *arena,
                                           const struct perfrig_results *results, bool judges_anew,
                                           struct job_request *request)
{
    VEC(const struct perfrig_section *) sections = {0};
    bool needs_all = judges_anew || changes_outcomes(request) || has_unjudged_check(results);

    for (size_t i = 0; i < results->section_count; i++) {
        const struct perfrig_section *section = results->job[i];

        if (needs_all || !strcmp(section->kind, JOB_CONSTANTS_KIND) ||
            (!strcmp(section->kind, "metric") && !uses_variables(section)))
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
