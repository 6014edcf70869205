#include "cli/plugin/harness.h"

#include <stdio.h>

#include "plugin/options.h"

static void watch_process_state(struct harness *harness)
{
    if (!harness->breach)
        harness->breach = process_state_judge(&harness->process_state, harness->step);
}

void harness_step(struct harness *harness, const char *format, ...)
{
    va_list args;

    watch_process_state(harness);
    va_start(args, format);
    vsnprintf(harness->step, HARNESS_TEXT, format, args);
    va_end(args);
    alarm(SECONDS_FOR_A_STEP);
}

struct perfrig_error *harness_blame(struct perfrig_error *error)
{
    if (error && error->status == PERFRIG_UNAVAILABLE)
        error->status = PERFRIG_CHECK_FAILED;
    return error;
}

static void close_registry(struct harness *harness)
{
    harness_step(harness, "closing it");
    registry_close(harness->registry);
    harness->registry = NULL;
}

struct perfrig_error *harness_use_sections(struct harness *harness,
                                           const struct job_plugin *sections, size_t count)
{
    struct job *job = harness->job;
    struct services services = {
        .job = job, .machine = harness->machine, .notices = &harness->notices};

    close_registry(harness);
    job->sinks = (__typeof__(job->sinks)){0};
    job->pmus = (__typeof__(job->pmus)){0};
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(harness->kind == PERFRIG_PLUGIN_PMU
                      ? VEC_PUSH(&harness->arena, &job->pmus, sections[i])
                      : VEC_PUSH(&harness->arena, &job->sinks, sections[i]));
    harness_step(harness, "opening it");
    return registry_open(&services, &harness->registry);
}

static struct perfrig_error *set_up_and_run(struct harness *harness, const struct test_case *check)
{
    struct option_value *values;

    TRY(machine_open(NULL, &harness->machine));
    harness_step(harness, "loading it");
    TRY(harness_blame(
        plugin_load(&harness->arena, harness->path, harness->kind, &harness->plugin)));
    TRY(options_read(&harness->arena, harness->kind, &harness->plugin.options, &harness->section,
                     &values));
    TRY(harness_use_sections(harness, &harness->section, 1));

    struct perfrig_error *error = check->run(harness);
    return error && error->code == PLUGIN_REFUSED ? harness_blame(error) : error;
}

struct perfrig_error *harness_run(struct harness *harness, const struct test_case *check)
{
    harness->notices = (struct notices)NOTICES_INIT;
    harness->machine = NULL;
    process_state_observe(&harness->process_state);

    struct perfrig_error *error = set_up_and_run(harness, check);
    close_registry(harness);
    watch_process_state(harness);
    if (harness->breach) {
        error_free(error);
        error = harness->breach;
        harness->breach = NULL;
    }
    if (harness->machine)
        machine_close(harness->machine);
    notices_free(&harness->notices);
    arena_free(&harness->arena);
    return error;
}
