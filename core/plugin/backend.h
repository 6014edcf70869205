/* An instance of a backend, and its answers. */
#ifndef CORE_PLUGIN_BACKEND_H
#define CORE_PLUGIN_BACKEND_H

#include <perfrig/pmu.h>

#include "base/error.h"
#include "lib/vec.h"
#include "machine/machine.h"

struct backend {
    const char *name;
    struct perfrig_pmu calls; /* zero where the plugin's table was shorter */
    void *self;
};

/*
 * A backend's answer, checked, with its texts in the arena. Scale, width, weight and instance have
 * their defaults filled in; a missing unit or how is "". read_every_ns is as the backend gave it.
 */
struct perfrig_resolution {
    struct arena *arena;
    const struct backend *backend;
    struct perfrig_event event; /* its kind is 0 for "not mine" */
    VEC(struct perfrig_source) sources;
};

struct perfrig_error *backend_resolve(const struct backend *backend,
                                      const struct perfrig_spec *spec, struct arena *arena,
                                      struct perfrig_resolution *resolution);

/* The backend's callbacks for a hooked event; for any other, a table without any. */
const struct backend *backend_hooks(const struct perfrig_resolution *resolution);
/* Lets the backend complete a perf event's attr. A pid of 0 is this process. */
struct perfrig_error *backend_before_open(const struct perfrig_resolution *resolution,
                                          const struct perfrig_source *source, int pid, int cpu,
                                          struct perfrig_attr *attr);
/* Where a source can be tried: on this process, or on the first of its CPUs. */
struct perfrig_error *backend_trial_place(struct machine *machine, uint32_t domain,
                                          const struct perfrig_source *source,
                                          struct perfrig_place *place);

/* Copies what an attr counts, and nothing of how. */
void attr_copy_event(struct perfrig_attr *to, const struct perfrig_attr *from);

extern const struct perfrig_resolve_api host_resolve_api;

#endif
