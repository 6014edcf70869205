/* Finds tracefs, where the kernel describes tracepoints and takes the definitions of probes. */
#ifndef COMMON_PMU_TRACEFS_H
#define COMMON_PMU_TRACEFS_H

#include <limits.h>
#include <perfrig/pmu.h>
#include <stdbool.h>

/* Starts the name of a group that holds one perfrig's probes. */
#define TRACEFS_OWN_GROUP "perfrig_probes_"

struct tracefs {
    const struct perfrig_host *host;
    char root[PATH_MAX / 2]; /* "" if it cannot be read */
    bool is_forbidden;
};

/* Start with the host alone. */
struct perfrig_error *tracefs_find(struct tracefs *tracefs);
/* Says why it has no root. */
struct perfrig_error *tracefs_refuse(const struct perfrig_host *host, bool is_forbidden);
/* Whether a name with a colon is a probe's, and so no tracepoint's. */
bool tracefs_is_probe(const char *name);

#endif
