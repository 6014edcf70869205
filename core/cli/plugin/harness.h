/* What the checks of `perfrig plugin test` share. They run in a child process. */
#ifndef CORE_CLI_PLUGIN_HARNESS_H
#define CORE_CLI_PLUGIN_HARNESS_H

#include "cli/plugin/process_state.h"
#include "plugin/load.h"
#include "plugin/registry.h"

#define HARNESS_TEXT 512
#define SECONDS_FOR_A_STEP 30
#define SETTINGS_PLACE "-s"

struct harness {
    const char *path;
    enum perfrig_plugin_kind kind;
    const char *name;
    const char *scratch; /* an empty folder */
    struct job *job;     /* finds the plugin first; its sink or pmu section is the one below */
    struct job_plugin section; /* with the user's options */
    char *step;                /* shared with the parent, which tells it after a crash */

    /* New for each check. */
    struct arena arena;
    struct notices notices;
    struct machine *machine;
    struct plugin plugin;
    struct registry *registry;
    struct process_state process_state;
    struct perfrig_error *breach; /* the first change to that state */
};

/*
 * A check returns a PERFRIG_UNAVAILABLE error when this machine cannot run it. Any other error is
 * the plugin's failure.
 */
struct test_case {
    const char *name; /* NULL ends a table */
    struct perfrig_error *(*run)(struct harness *harness);
};

extern const struct test_case common_checks[], pmu_checks[], sink_checks[];

#define FAULT(...) error_new(PERFRIG_CHECK_FAILED, __VA_ARGS__)

/* Says what is about to be done, as in "while STEP". SIGALRM ends one that takes too long. */
void harness_step(struct harness *harness, const char *format, ...) PRINTF(2, 3);
/* Runs one check, between setting up and clearing the harness. */
struct perfrig_error *harness_run(struct harness *harness, const struct test_case *check);
/* Replaces the registry with one whose job has these sections of the plugin. */
struct perfrig_error *harness_use_sections(struct harness *harness,
                                           const struct job_plugin *sections, size_t count);
/* Makes the plugin's failure of an error that would otherwise read as a skip. */
struct perfrig_error *harness_blame(struct perfrig_error *error);

#endif
