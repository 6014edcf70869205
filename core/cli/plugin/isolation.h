/* Runs checks in a child process, so that a crash or a hang is a finding like any other. */
#ifndef CORE_CLI_PLUGIN_ISOLATION_H
#define CORE_CLI_PLUGIN_ISOLATION_H

#include "cli/plugin/harness.h"

#define MOST_CHECKS 32

enum finding_kind {
    FINDING_PASSED,
    FINDING_SKIPPED,
    FINDING_FAILED
};

struct finding {
    enum finding_kind kind;
    bool is_about_settings; /* the fault is in the user's -s, not in the plugin */
    char text[2 * HARNESS_TEXT];
};

struct findings {
    size_t count;
    struct finding items[MOST_CHECKS];
};

/* Gives a finding for each check, in order; only for the first, if that one fails. */
struct perfrig_error *run_isolated(struct harness *harness, const struct test_case *checks,
                                   size_t count, struct findings *findings);

#endif
