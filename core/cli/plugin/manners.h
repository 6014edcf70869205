/* What a plugin shares with its host and must leave alone: signals, the locale and descriptors. */
#ifndef CORE_CLI_PLUGIN_MANNERS_H
#define CORE_CLI_PLUGIN_MANNERS_H

#include <signal.h>
#include <stdint.h>

#include "base/error.h"

#define STANDARD_SIGNALS 32

struct manners {
    sighandler_t handlers[STANDARD_SIGNALS];
    char locale[256];
    uint64_t inherited; /* a bit for each of the first descriptors that a workload would get */
};

void manners_observe(struct manners *manners);
/* The first thing that has changed since they were observed, as the plugin's failure; or NULL. */
struct perfrig_error *manners_judge(const struct manners *before, const char *step);

#endif
