#include "replay/perfdata/event_names.h"

/* The backend for what the kernel defines the same on every machine. */
#define NAMING_BACKEND "kernel"

static const char *modifier_of(const struct perfrig_attr *attr)
{
    switch (attr->flags & (PERFRIG_ATTR_EXCLUDE_USER | PERFRIG_ATTR_EXCLUDE_KERNEL)) {
    case PERFRIG_ATTR_EXCLUDE_KERNEL:
        return ":u";
    case PERFRIG_ATTR_EXCLUDE_USER:
        return ":k";
    default:
        return "";
    }
}

struct perfrig_error *event_names_ask_backends(struct description *description,
                                               struct registry *registry)
{
    VEC_FOREACH (described, &description->events) {
        struct perfrig_sampled_event *event = &(*described)->event;
        const struct backend *backend;

        if (event->name && *event->name)
            continue;
        TRY(registry_backend(registry, NAMING_BACKEND, &backend));
        if (!backend || !backend->calls.name_attr)
            break;

        const char *name = backend->calls.name_attr(backend->self, event->attr);
        if (name)
            TRY_ALLOC(event->name = arena_printf(&description->arena, "%s%s", name,
                                                 modifier_of(event->attr)));
    }
    return NULL;
}
