/* pmu-kernel: software events, tracepoints, and any PMU in sysfs. */
#include "common/entry.h"
#include "events.h"

#include <stdlib.h>
#include <string.h>

#include "common/pmu/generic.h"

struct kernel {
    const struct perfrig_host *host;
    char name[GENERIC_NAME_SIZE];
};

static struct perfrig_error *resolve(void *self, const struct perfrig_spec *spec,
                                     struct perfrig_resolution *resolution)
{
    const struct perfrig_host *host = ((struct kernel *)self)->host;
    struct perfrig_attr attr = {0};

    if (spec->pmu && !strcmp(spec->pmu, "software"))
        return software_resolve_terms(host, spec->body, resolution);
    if (spec->pmu)
        return pmus_resolve(host, spec, resolution);
    if (off_cpu_has(spec->body))
        return off_cpu_resolve(host, spec->body, resolution);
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
    const struct kernel *kernel = self;

    TRY(software_list(visit, context));
    TRY(off_cpu_list(visit, context));
    TRY(pmus_list(kernel->host, visit, context));
    return tracepoint_list(kernel->host, visit, context);
}

static const char *name_attr(void *self, const struct perfrig_attr *attr)
{
    const char *name = software_name(attr);

    return name ? name : generic_event_name(attr, ((struct kernel *)self)->name);
}

static struct perfrig_error *open_backend(const struct perfrig_host *host, void **self)
{
    struct kernel *kernel = calloc(1, sizeof(*kernel));

    TRY_ALLOC(host, kernel);
    kernel->host = host;
    *self = kernel;
    return NULL;
}

static const struct perfrig_pmu pmu = {
    .size = sizeof(pmu), .list = list, .resolve = resolve, .name_attr = name_attr};

PLUGIN_ENTRY(PMU, .name = "kernel",
             .description = "Software events, tracepoints, and any PMU in sysfs",
             .open = open_backend, .close = free, .pmu = &pmu)
