#include "plugin/host/host.h"

#include <errno.h>

#include "job/metrics.h"
#include "plugin/output/output.h"

static PRINTF(4, 5) struct perfrig_error *host_error(const struct perfrig_host *host, int status,
                                                     const char *remedy, const char *format, ...)
{
    va_list args;

    (void)host;
    /* Whatever a plugin passes, its failure must reach the exit status. */
    if (status <= PERFRIG_OK || status > PERFRIG_SYSTEM_ERROR)
        status = PERFRIG_SYSTEM_ERROR;

    int code = errno; /* for %m */
    va_start(args, format);
    struct perfrig_error *error = error_newv(status, format, args);
    va_end(args);
    if (remedy)
        error_remedy(error, "%s", remedy);
    errno = code;
    return error;
}

static struct perfrig_error *host_no_memory(const struct perfrig_host *host)
{
    (void)host;
    return error_no_memory();
}

static void host_free_error(const struct perfrig_host *host, struct perfrig_error *error)
{
    (void)host;
    error_free(error);
}

static PRINTF(2, 3) void host_warn(const struct perfrig_host *host, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    notices_fail(instance_of(host)->services->notices, error_newv(PERFRIG_OK, format, args));
    va_end(args);
}

static struct option_value option_named(const struct perfrig_host *host, const char *name)
{
    const struct instance *instance = instance_of(host);
    ptrdiff_t index = options_find(&instance->plugin.options, name);

    return index < 0 ? (struct option_value){0} : instance->options[index];
}

static const char *host_option(const struct perfrig_host *host, const char *name)
{
    return option_named(host, name).text;
}

static uint64_t host_option_number(const struct perfrig_host *host, const char *name)
{
    return option_named(host, name).number;
}

static void host_command(const struct perfrig_host *host, int command)
{
    const struct control *control = instance_of(host)->services->control;

    if (control && command >= PERFRIG_COMMAND_STOP && command <= PERFRIG_COMMAND_RESUME)
        control_send(control, command, 0);
}

static void offer_services(struct perfrig_host *host, enum perfrig_plugin_kind kind)
{
    *host = (struct perfrig_host){
        .size = sizeof(*host),
        .abi_minor = PERFRIG_ABI_MINOR,
        .instance = instance_of(host)->section.name,
        .error = host_error,
        .no_memory = host_no_memory,
        .free_error = host_free_error,
        .warn = host_warn,
        .option = host_option,
        .option_number = host_option_number,
        .command = host_command,
        .machine = &host_machine_api,
    };
    if (kind == PERFRIG_PLUGIN_PMU) {
        host->resolve = &host_resolve_api;
        return;
    }
    host->output = &host_output_api;
    host->symbols = &host_symbol_api;
    host->metrics = &host_metric_api;
    host->records = &host_record_api;
}

static struct perfrig_error *with_topic(const struct instance *instance,
                                        struct perfrig_error *error)
{
    return error_topic(error, plugin_kind_name(instance->plugin.descriptor.kind),
                       instance->section.type ?: instance->section.name);
}

static struct perfrig_error *prepare(struct instance *instance, enum perfrig_plugin_kind kind,
                                     const char *path)
{
    struct arena *arena = &instance->arena;

    TRY_ALLOC(instance->section.name = arena_strdup(arena, instance->section.name));
    offer_services(&instance->host, kind);
    TRY(plugin_load(arena, path, kind, &instance->plugin));
    TRY(with_topic(instance, options_read(arena, kind, &instance->plugin.options,
                                          &instance->section, &instance->options)));
    if (kind == PERFRIG_PLUGIN_SINK)
        TRY_ALLOC(instance->output = output_new(instance->services));
    return NULL;
}

struct perfrig_error *instance_new(const struct services *services, enum perfrig_plugin_kind kind,
                                   const char *path, const struct job_plugin *section,
                                   struct instance **instance)
{
    struct instance *made = calloc(1, sizeof(*made));

    TRY_ALLOC(made);
    made->services = services;
    made->section = *section;

    struct perfrig_error *error = prepare(made, kind, path);
    if (error)
        instance_free(made);
    else
        *instance = made;
    return error;
}

struct perfrig_error *instance_open(struct instance *instance)
{
    if (instance->is_open)
        return NULL;
    TRY(with_topic(instance, options_check_required(instance->plugin.descriptor.kind,
                                                    &instance->plugin.options, &instance->section,
                                                    instance->options)));
    TRY(with_topic(instance, instance->plugin.descriptor.open(&instance->host, &instance->self)));
    instance->is_open = true;
    return NULL;
}

void instance_free(struct instance *instance)
{
    if (!instance)
        return;
    if (instance->is_open && instance->plugin.descriptor.close)
        instance->plugin.descriptor.close(instance->self);
    metrics_close(instance->metrics);
    output_free(instance->output);
    arena_free(&instance->arena);
    free(instance);
}
