/* Finds plugins for a job, and keeps its backends. */
#ifndef CORE_PLUGIN_REGISTRY_H
#define CORE_PLUGIN_REGISTRY_H

#include <sys/stat.h>

#include <perfrig/sink.h>

#include "plugin/backend.h"
#include "plugin/search.h"
#include "plugin/services.h"

struct registry {
    struct services services;
    struct arena arena;
    struct search search;
    VEC(struct instance *) backends;
    VEC(struct stat) inputs;
};

/* Checks the job's [pmu] sections. Without a job there are none, and no plugin_path. */
struct perfrig_error *registry_open(const struct services *services, struct registry **registry);
/* Closes the backends. Sinks must be closed before. */
void registry_close(struct registry *registry);
const struct services *registry_services(const struct registry *registry);
/* Refuses any sink whose path leads to this file, which is being read. */
struct perfrig_error *registry_protect_input(struct registry *registry, const char *path);
/* The instance for [pmu NAME], or else of pmu-NAME.so, made once; NULL if there is neither. */
struct perfrig_error *registry_backend(struct registry *registry, const char *name,
                                       const struct backend **backend);

#endif
