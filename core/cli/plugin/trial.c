#include "cli/plugin/trial.h"

#include <stdio.h>

#include "plugin/options.h"

static void watch_process_state(struct trial *trial)
{
    if (!trial->breach)
        trial->breach = process_state_judge(&trial->process_state, trial->step);
}

void trial_step(struct trial *trial, const char *format, ...)
{
    va_list args;

    watch_process_state(trial);
    va_start(args, format);
    vsnprintf(trial->step, TRIAL_TEXT, format, args);
    va_end(args);
    alarm(SECONDS_FOR_A_STEP);
}

struct perfrig_error *trial_blame(struct perfrig_error *error)
{
    if (error && error->status == PERFRIG_UNAVAILABLE)
        error->status = PERFRIG_CHECK_FAILED;
    return error;
}

static void close_registry(struct trial *trial)
{
    trial_step(trial, "closing it");
    registry_close(trial->registry);
    trial->registry = NULL;
}

struct perfrig_error *trial_use_sections(struct trial *trial, const struct job_plugin *sections,
                                         size_t count)
{
    struct job *job = trial->job;
    struct services services = {.job = job, .machine = trial->machine, .notices = &trial->notices};

    close_registry(trial);
    job->sinks = (__typeof__(job->sinks)){0};
    job->pmus = (__typeof__(job->pmus)){0};
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(trial->kind == PERFRIG_PLUGIN_PMU
                      ? VEC_PUSH(&trial->arena, &job->pmus, sections[i])
                      : VEC_PUSH(&trial->arena, &job->sinks, sections[i]));
    trial_step(trial, "opening it");
    return registry_open(&services, &trial->registry);
}

static struct perfrig_error *set_up_and_run(struct trial *trial, const struct check *check)
{
    struct option_value *values;

    TRY(machine_open(NULL, &trial->machine));
    trial_step(trial, "loading it");
    TRY(trial_blame(plugin_load(&trial->arena, trial->path, trial->kind, &trial->plugin)));
    TRY(options_read(&trial->arena, trial->kind, &trial->plugin.options, &trial->section, &values));
    TRY(trial_use_sections(trial, &trial->section, 1));

    struct perfrig_error *error = check->run(trial);
    return error && error->code == PLUGIN_REFUSED ? trial_blame(error) : error;
}

struct perfrig_error *trial_run(struct trial *trial, const struct check *check)
{
    trial->notices = (struct notices)NOTICES_INIT;
    trial->machine = NULL;
    process_state_observe(&trial->process_state);

    struct perfrig_error *error = set_up_and_run(trial, check);
    close_registry(trial);
    watch_process_state(trial);
    if (trial->breach) {
        error_free(error);
        error = trial->breach;
        trial->breach = NULL;
    }
    if (trial->machine)
        machine_close(trial->machine);
    notices_free(&trial->notices);
    arena_free(&trial->arena);
    return error;
}
