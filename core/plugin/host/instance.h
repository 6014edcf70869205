/* One instance of a plugin, as the host's services see it. Private to core/plugin. */
#ifndef CORE_PLUGIN_HOST_INSTANCE_H
#define CORE_PLUGIN_HOST_INSTANCE_H

#include "plugin/backend.h"
#include "plugin/load.h"
#include "plugin/services.h"

struct instance {
    struct perfrig_host host;
    const struct services *services;
    struct arena arena; /* lasts as long as the instance */
    struct job_plugin section;
    struct plugin plugin;
    struct option_value *options;
    bool is_open;
    void *self;

    struct backend backend; /* for a backend; the rest is for a sink */
    struct output *output;
    struct symbols *symbols; /* NULL unless it asked for them */
    struct metrics *metrics; /* made on first use */
};

static inline struct instance *instance_of(const struct perfrig_host *host)
{
    return CONTAINER_OF(host, struct instance, host);
}

extern const struct perfrig_machine_api host_machine_api;
extern const struct perfrig_output_api host_output_api;
extern const struct perfrig_metric_api host_metric_api;
extern const struct perfrig_record_api host_record_api;
extern const struct perfrig_symbol_api host_symbol_api;

#endif
