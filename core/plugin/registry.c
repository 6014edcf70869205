#include "plugin/registry.h"

#include <string.h>

#include "plugin/host/host.h"

static struct perfrig_error *add_backend(struct registry *registry, const char *path,
                                         const struct job_plugin *section,
                                         struct instance **instance)
{
    TRY(instance_new(&registry->services, PERFRIG_PLUGIN_PMU, path, section, instance));
    if (VEC_PUSH(&registry->arena, &registry->backends, *instance))
        return NULL;
    instance_free(*instance);
    return error_no_memory();
}

/* A backend is opened only once an event needs it, since its events may not be required. */
static struct perfrig_error *check_section(struct registry *registry,
                                           const struct job_plugin *section)
{
    struct instance *instance;
    const char *path;

    TRY(search_require(&registry->search, PERFRIG_PLUGIN_PMU,
                       section->type ? section->type : section->name, &path));
    return add_backend(registry, path, section, &instance);
}

static struct perfrig_error *prepare(struct registry *registry)
{
    const struct job *job = registry->services.job;

    TRY(search_init(&registry->search, &registry->arena, job, registry->services.notices));
    if (job)
        VEC_FOREACH (section, &job->pmus)
            TRY(error_at(check_section(registry, section), section->place));
    return NULL;
}

struct perfrig_error *registry_open(const struct services *services, struct registry **registry)
{
    struct registry *made = calloc(1, sizeof(*made));

    TRY_ALLOC(made);
    made->services = *services;

    struct perfrig_error *error = prepare(made);
    if (error)
        registry_close(made);
    else
        *registry = made;
    return error;
}

void registry_close(struct registry *registry)
{
    if (!registry)
        return;
    VEC_FOREACH (backend, &registry->backends)
        instance_free(*backend);
    arena_free(&registry->arena);
    free(registry);
}

const struct services *registry_services(const struct registry *registry)
{
    return &registry->services;
}

struct perfrig_error *registry_protect_input(struct registry *registry, const char *path)
{
    struct stat status;

    if (!stat(path, &status) && S_ISREG(status.st_mode))
        TRY_ALLOC(VEC_PUSH(&registry->arena, &registry->inputs, status));
    return NULL;
}

static struct perfrig_error *find_backend(struct registry *registry, const char *name,
                                          struct instance **instance)
{
    const char *path;

    VEC_FOREACH (known, &registry->backends) {
        if (!strcmp((*known)->section.name, name)) {
            *instance = *known;
            return NULL;
        }
    }
    TRY(search_find(&registry->search, PERFRIG_PLUGIN_PMU, name, &path));
    return path ? add_backend(registry, path, &(struct job_plugin){.name = name}, instance) : NULL;
}

struct perfrig_error *registry_backend(struct registry *registry, const char *name,
                                       const struct backend **backend)
{
    struct instance *instance = NULL;

    *backend = NULL;
    TRY(find_backend(registry, name, &instance));
    if (!instance)
        return NULL;
    TRY(error_at(instance_open(instance), instance->section.place));
    instance->backend = (struct backend){
        .name = instance->section.name,
        .calls = instance->plugin.pmu,
        .self = instance->self,
    };
    *backend = &instance->backend;
    return NULL;
}
