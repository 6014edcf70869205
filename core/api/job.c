#include <perfrig/perfrig.h>

#include "api/call.h"
#include "base/control.h"
#include "formulas/expand.h"
#include "measure/session.h"
#include "plugin/wildcards.h"

struct perfrig_job {
    struct arena arena;
    struct notices notices;
    struct perfrig_error *worst;
    struct control control;
    bool has_control;
    bool has_run;
    struct job *job;
    struct session *session;
};

static struct perfrig_error *load(struct perfrig_job *job, const char *path, const char *events,
                                  const char *const *settings, const char *const *command)
{
    struct job_request request = {.add_metrics = formulas_expand, .match_events = wildcards_match};
    string_list words = {0};

    if (path)
        TRY_ALLOC(request.path = arena_strdup(&job->arena, path));
    TRY(copy_strings(&job->arena, (const char *[]){events, NULL}, &request.events));
    TRY(copy_strings(&job->arena, settings, &request.settings));
    TRY(copy_strings(&job->arena, command, &words));
    if (words.count)
        TRY_ALLOC(VEC_PUSH(&job->arena, &words, NULL));
    request.command = words.items;

    TRY(control_open(&job->control));
    job->has_control = true;
    TRY(job_load(&request, &job->notices, &job->job));
    job->job->is_in_program = true;

    struct session_options options = {
        .job = job->job,
        .notices = &job->notices,
        .control = &job->control,
    };
    return session_open(&options, &job->session);
}

struct perfrig_error *perfrig_job_load(const char *path, const char *const *settings,
                                       const char *const *command, struct perfrig_job **job)
{
    return perfrig_job_load_with_events(path, NULL, settings, command, job);
}

struct perfrig_error *perfrig_job_load_with_events(const char *path, const char *events,
                                                   const char *const *settings,
                                                   const char *const *command,
                                                   struct perfrig_job **job)
{
    CLEANUP(c_locale_leave) locale_t callers = c_locale_enter();

    *job = NULL;
    TRY_ALLOC(callers && (*job = calloc(1, sizeof(**job))));
    (*job)->notices = (struct notices)NOTICES_INIT;
    (*job)->notices.show = keep_worst;
    (*job)->notices.context = &(*job)->worst;

    plugins_lock();
    struct perfrig_error *error = load(*job, path, events, settings, command);
    plugins_unlock();
    if (error) {
        perfrig_job_free(*job);
        *job = NULL;
    }
    return error;
}

struct perfrig_error *perfrig_job_run(struct perfrig_job *job)
{
    CLEANUP(c_locale_leave) locale_t callers = c_locale_enter();

    TRY_ALLOC(callers);
    if (job->has_run)
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "this job has already run"),
                            "load it again");
    job->has_run = true;

    struct perfrig_error *error = session_run(job->session);
    error = error_worst(error, job->worst);
    job->worst = NULL;
    return error;
}

void perfrig_job_stop(struct perfrig_job *job)
{
    if (job)
        control_send(&job->control, PERFRIG_COMMAND_STOP, 0);
}

const struct perfrig_results *perfrig_job_results(const struct perfrig_job *job)
{
    return job && job->has_run ? session_results(job->session) : NULL;
}

void perfrig_job_free(struct perfrig_job *job)
{
    if (!job)
        return;
    if (job->session)
        session_close(job->session);
    if (job->job)
        job_free(job->job);
    if (job->has_control)
        control_close(&job->control);
    error_free(job->worst);
    notices_free(&job->notices);
    arena_free(&job->arena);
    free(job);
}
