#include "api/counters_job.h"

#include <string.h>

#include "api/call.h"
#include "formulas/expand.h"
#include "plugin/wildcards.h"

static struct perfrig_error *check_setting(const char *setting)
{
    static const char *const starts[] = {"group.",      "event.",        "metric.",        "pmu.",
                                         "run.metrics", "run.multiplex", "run.plugin_path"};

    for (size_t i = 0; i < ARRAY_LENGTH(starts); i++)
        if (!strncasecmp(setting, starts[i], strlen(starts[i])))
            return NULL;
    return error_remedy(
        error_new(PERFRIG_BAD_INPUT, "'%.*s' is no setting of a program's own counters",
                  (int)strcspn(setting, "="), setting),
        "they take [group], [event], [metric] and [pmu], and run.metrics, run.multiplex and "
        "run.plugin_path; for the rest, run a job");
}

static struct perfrig_error *needs_a_job(const char *place, const char *what)
{
    return error_at(
        error_remedy(error_new(PERFRIG_BAD_INPUT, "a program's own counters cannot %s", what),
                     "run the program under `perfrig run`"),
        place);
}

static struct perfrig_error *check_job(const struct job *job)
{
    VEC_FOREACH (group, &job->groups)
        if (group->sampling)
            return needs_a_job(group->place, "take samples");
    VEC_FOREACH (metric, &job->metrics)
        if (metric->extract)
            return needs_a_job(metric->place, "read its output");
    return job_takes_passes(&job->run) ? needs_a_job(job->run.place, "count in passes") : NULL;
}

struct perfrig_error *counters_job_load(const char *events, const char *const *settings,
                                        struct arena *arena, struct notices *notices,
                                        struct job **job)
{
    struct job_request request = {.add_metrics = formulas_expand, .match_events = wildcards_match};

    TRY(copy_strings(arena, (const char *[]){events, NULL}, &request.events));
    TRY(copy_strings(arena, settings, &request.settings));
    VEC_FOREACH (setting, &request.settings)
        TRY(check_setting(*setting));

    /* No job file can name the calling thread. Its process suits the same events and metrics. */
    const char *target = arena_printf(arena, "run.target=pid:%d", getpid());
    TRY_ALLOC(target && VEC_PUSH(arena, &request.settings, target));
    TRY(job_load(&request, notices, job));
    (*job)->run.target = TARGET_CALLER;
    return check_job(*job);
}
