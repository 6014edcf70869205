/* pmu-kernel: software events, tracepoints, and any PMU in sysfs. */
#include "kernel.h"

#include <string.h>

#include "common/generic.h"

static struct perfrig_error *resolve(void *self, const struct perfrig_spec *spec,
                                     struct perfrig_resolution *resolution)
{
    const struct perfrig_host *host = self;
    struct perfrig_attr attr = {0};

    if (spec->pmu && !strcmp(spec->pmu, "software"))
        return software_resolve_terms(host, spec->body, resolution);
    if (spec->pmu)
        return pmus_resolve(host, spec, resolution);
    if (software_parse(spec->body, &attr))
        return software_resolve(host, &attr, resolution);
    if (strchr(spec->body, ':'))
        return tracepoint_resolve(host, spec->body, resolution);
    /* Interconnects have events called "cycles" too, but the bare name means the core's. */
    if (generic_event_parse(spec->body, &attr))
        return NULL;
    return pmus_resolve_name(host, spec->body, resolution);
}

static struct perfrig_error *list(void *self, perfrig_listing_fn visit, void *context)
{
    TRY(software_list(visit, context));
    TRY(pmus_list(self, visit, context));
    return tracepoint_list(self, visit, context);
}

static struct perfrig_error *open_backend(const struct perfrig_host *host, void **self)
{
    *self = (void *)host;
    return NULL;
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_pmu pmu = {.size = sizeof(pmu), .list = list, .resolve = resolve};
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_PMU),
        .name = "kernel",
        .version = PERFRIG_VERSION,
        .description = "Software events, tracepoints, and any PMU in sysfs",
        .open = open_backend,
        .pmu = &pmu,
    };

    return &plugin;
}
