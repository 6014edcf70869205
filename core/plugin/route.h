/* Finds the backend that knows an event. */
#ifndef CORE_PLUGIN_ROUTE_H
#define CORE_PLUGIN_ROUTE_H

#include "plugin/registry.h"

/* The backends that answer for specs that name no backend of their own. */
#define CORE_BACKEND "core"
#define KERNEL_BACKEND "kernel"
#define PROBE_BACKEND "probe"

/* Asks the backends in their order, and fails if none knows the spec. */
struct perfrig_error *route_spec(struct registry *registry, const struct spec *spec,
                                 struct arena *arena, struct perfrig_resolution *resolution);

#endif
