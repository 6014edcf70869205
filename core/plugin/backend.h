/* An instance of a backend, and its answers. */
#ifndef CORE_PLUGIN_BACKEND_H
#define CORE_PLUGIN_BACKEND_H

#include <perfrig/pmu.h>

#include "base/error.h"
#include "lib/vec.h"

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

extern const struct perfrig_resolve_api host_resolve_api;

#endif
