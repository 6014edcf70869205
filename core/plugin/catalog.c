#include "plugin/catalog.h"

#include <string.h>

#include "plugin/host/host.h"

const char *catalog_option_type(const struct perfrig_option *option)
{
    static const char *const names[] = {"text", "bool", "integer", "duration", "size", "choice"};

    return names[option_type(option)];
}

static struct perfrig_error *describe(struct arena *arena, struct instance *instance,
                                      struct plugin_info *info)
{
    const struct perfrig_plugin *descriptor = &instance->plugin.descriptor;

    info->version = descriptor->version ? descriptor->version : "";
    info->description = descriptor->description ? descriptor->description : "";
    VEC_FOREACH (option, &instance->plugin.options)
        TRY_ALLOC(VEC_PUSH(arena, &info->options, *option));

    struct perfrig_error *error = instance_open(instance);
    if (!error || error->status != PERFRIG_BAD_INPUT)
        return error;
    /* It only wants an option, which a job can give it. */
    error_free(error);
    return NULL;
}

static struct perfrig_error *try_plugin(struct registry *registry, struct plugin_info *info)
{
    struct instance *instance;
    const char *chosen;

    TRY(search_find(&registry->search, info->kind, info->name, &chosen));
    if (chosen && strcmp(chosen, info->path) != 0)
        return error_new(PERFRIG_UNAVAILABLE, "hidden by %s", chosen);
    TRY(instance_new(&registry->services, info->kind, info->path,
                     &(struct job_plugin){.name = info->name}, &instance));

    struct perfrig_error *error = describe(&registry->arena, instance, info);
    instance_free(instance);
    return error;
}

static struct perfrig_error *inspect(struct registry *registry, struct plugin_info *info)
{
    struct perfrig_error *error = try_plugin(registry, info);

    if (!error || error == error_no_memory())
        return error;
    info->unavailable = arena_strdup(&registry->arena, error->cause);
    info->remedy = error->remedy ? arena_strdup(&registry->arena, error->remedy) : NULL;

    bool copied = info->unavailable && (info->remedy || !error->remedy);
    error_free(error);
    TRY_ALLOC(copied);
    return NULL;
}

struct perfrig_error *catalog_list(struct registry *registry, plugin_info_list *plugins)
{
    *plugins = (plugin_info_list){0};
    for (int kind = PERFRIG_PLUGIN_PMU; kind <= PERFRIG_PLUGIN_SINK; kind++) {
        plugin_file_list files = {0};

        TRY(search_list(&registry->search, kind, &files));
        VEC_FOREACH (file, &files) {
            struct plugin_info info = {
                .kind = kind,
                .name = file->name,
                .path = file->path,
                .version = "",
                .description = "",
            };

            TRY(inspect(registry, &info));
            TRY_ALLOC(VEC_PUSH(&registry->arena, plugins, info));
        }
    }
    return NULL;
}
