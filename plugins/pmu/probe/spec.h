/* Probes as bpftrace writes them. */
#ifndef PMU_PROBE_SPEC_H
#define PMU_PROBE_SPEC_H

#include <perfrig/plugin.h>

#include "common/try.h"
#include "lib/vec.h"

enum probe_kind {
    PROBE_ENTRY,
    PROBE_RETURN,
    PROBE_USDT,
    PROBE_KERNEL
};

/* Quotes are taken off. */
struct probe_spec {
    enum probe_kind kind;
    const char *path;     /* NULL in the kernel */
    const char *provider; /* of a USDT probe; else NULL */
    const char *name;
};

/* For a text of which tracefs_is_probe holds. */
struct perfrig_error *probe_spec_parse(const struct perfrig_host *host, struct arena *arena,
                                       const char *text, struct probe_spec *spec);
/* Only * is special, since C++ names hold the other characters of a shell's patterns. */
bool probe_name_matches(const char *pattern, const char *name);

/* The few names that are nearest to one that was not found. Start with the word alone. */
struct near_names {
    const char *word;
    struct {
        char name[128];
        size_t distance;
    } best[3];
    size_t count;
};

void near_names_offer(struct near_names *near, const char *name);
/* "did you mean a, b or c?" in the arena; the fallback if there are none, or no memory. */
const char *near_names_remedy(const struct near_names *near, struct arena *arena,
                              const char *fallback);

#endif
