/* One instance of a plugin, as the host's services see it. Private to this folder. */
#ifndef CORE_PLUGIN_INSTANCE_H
#define CORE_PLUGIN_INSTANCE_H

#include "plugin/options.h"
#include "plugin/output/destination.h"
#include "plugin/registry.h"
#include "plugin/search.h"

/* What a service keeps for one instance. It is released after the plugin's close callback. */
struct service_state {
    void *data;
    void (*release)(void *data);
};

enum service {
    SERVICE_SYMBOLS,
    SERVICE_RECORDS,
    SERVICE_METRICS,
    SERVICE_COUNT
};

struct instance {
    struct perfrig_host host;
    struct registry *registry;
    const struct services *services;
    struct arena arena; /* lasts as long as the instance */
    struct job_plugin section;
    struct plugin plugin;
    struct option_value *options;
    struct service_state states[SERVICE_COUNT];
    bool is_open;
    void *self;

    struct backend backend; /* for a backend; the rest is for a sink */
    struct sink sink;
    struct output *output;
    struct destination destination;
    bool has_destination;
};

struct registry {
    struct services services;
    struct arena arena;
    struct search search;
    VEC(struct instance *) backends;
    VEC(struct instance *) sinks; /* those that are open */
    VEC(struct stat) inputs;
};

static inline struct instance *instance_of(const struct perfrig_host *host)
{
    return CONTAINER_OF(host, struct instance, host);
}

/* Loads the file and checks the section's options. */
struct perfrig_error *instance_new(struct registry *registry, enum perfrig_plugin_kind kind,
                                   const char *path, const struct job_plugin *section,
                                   struct instance **instance);
/* Calls the plugin's open, unless that has succeeded before. */
struct perfrig_error *instance_open(struct instance *instance);
void instance_free(struct instance *instance);

extern const struct perfrig_machine_api host_machine_api;
extern const struct perfrig_resolve_api host_resolve_api;
extern const struct perfrig_output_api host_output_api;
extern const struct perfrig_metric_api host_metric_api;
extern const struct perfrig_record_api host_record_api;
extern const struct perfrig_symbol_api host_symbol_api;

#endif
