/* What a plugin shares with its host and must leave alone: signals, the locale and descriptors. */
#ifndef CORE_CLI_PLUGIN_PROCESS_STATE_H
#define CORE_CLI_PLUGIN_PROCESS_STATE_H

#include <signal.h>
#include <stdint.h>

#include "base/error.h"

#define STANDARD_SIGNALS 32

struct process_state {
    sighandler_t handlers[STANDARD_SIGNALS];
    char locale[256];
    uint64_t inherited; /* a bit for each of the first descriptors that a workload would get */
};

void process_state_observe(struct process_state *process_state);
/* The first thing that has changed since they were observed, as the plugin's failure; or NULL. */
struct perfrig_error *process_state_judge(const struct process_state *before, const char *step);

#endif
