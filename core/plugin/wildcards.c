#include "plugin/wildcards.h"

#include <fnmatch.h>

#include "job/builder.h"
#include "plugin/route.h"

struct matching {
    struct arena *arena;
    const char *pattern;
    string_list *names;
};

static struct perfrig_error *keep_if_matching(void *context, const struct perfrig_listing *listing)
{
    const struct matching *matching = context;

    if (listing->unavailable || fnmatch(matching->pattern, listing->spec, 0))
        return NULL;

    const char *name = arena_strdup(matching->arena, listing->spec);
    TRY_ALLOC(name && VEC_PUSH(matching->arena, matching->names, name));
    return NULL;
}

static struct perfrig_error *ask(struct registry *registry, struct matching *matching)
{
    const struct backend *backend;

    TRY(registry_backend(registry, KERNEL_BACKEND, &backend));
    return backend ? backend->calls.list(backend->self, keep_if_matching, matching) : NULL;
}

struct perfrig_error *wildcards_match(struct builder *builder, const char *pattern,
                                      string_list *names)
{
    struct registry *registry = NULL;

    if (!builder->machine)
        TRY(machine_open(builder->request->sysroot, &builder->machine));

    const struct services services = {builder->job, builder->machine, builder->notices, NULL};
    struct perfrig_error *error =
        registry_open(&services, &registry)
            ?: ask(registry, &(struct matching){builder->arena, pattern, names});
    registry_close(registry);
    return error;
}
