/*
 * A perf backend: faults/handled/ is the sum of two of the kernel's events.
 *
 * Such a backend only says which attrs make up an event. The host opens them for the job's target,
 * groups and scales them, and applies modifiers such as :u.
 */
#include <linux/perf_event.h>
#include <string.h>

#include <perfrig/pmu.h>

struct part {
    uint64_t config;
    const char *instance;
};

static const struct part parts[] = {
    {PERF_COUNT_SW_PAGE_FAULTS_MIN, "minor"},
    {PERF_COUNT_SW_PAGE_FAULTS_MAJ, "major"},
};

/* This backend has no state, so its instance is just the host. */
static struct perfrig_error *faults_open(const struct perfrig_host *host, void **self)
{
    *self = (void *)host;
    return NULL;
}

static struct perfrig_error *faults_list(void *self, perfrig_listing_fn visit, void *context)
{
    static const struct perfrig_listing listing = {
        .size = sizeof(listing),
        .spec = "faults/handled/",
        .description = "page faults that ended in a mapped page, with or without I/O",
    };

    (void)self;
    return visit(context, &listing);
}

static struct perfrig_error *faults_resolve(void *self, const struct perfrig_spec *spec,
                                            struct perfrig_resolution *resolution)
{
    static const struct perfrig_event event = {
        .size = sizeof(event),
        .kind = PERFRIG_EVENT_PERF,
        .flags = PERFRIG_EVENT_ANY_GROUP | PERFRIG_EVENT_NO_SAMPLING,
        .how = "minor plus major faults",
    };
    const struct perfrig_host *host = self;

    if (strcmp(spec->body, "handled") != 0)
        return host->error(host, PERFRIG_BAD_INPUT, "its one event is 'handled'",
                           "%s has no event '%s'", host->instance, spec->body);

    struct perfrig_error *error = host->resolve->set_event(resolution, &event);
    for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]) && !error; i++) {
        struct perfrig_source source = {
            .size = sizeof(source),
            .instance = parts[i].instance,
            .attr = {.type = PERF_TYPE_SOFTWARE, .config = parts[i].config},
        };

        error = host->resolve->add_source(resolution, &source);
    }
    return error;
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_pmu pmu = {
        .size = sizeof(pmu),
        .list = faults_list,
        .resolve = faults_resolve,
    };
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_PMU),        .name = "faults",    .version = "1.0.0",
        .description = "page faults that were handled", .open = faults_open, .pmu = &pmu,
    };

    return &plugin;
}
