/* The events that the kernel counts by itself. */
#include <linux/perf_event.h>
#include <string.h>

#include "events.h"

#define CLOCK PERFRIG_EVENT_COUNTS_ALL_MODES
#define KERNEL PERFRIG_EVENT_KERNEL_ONLY

/* In the order of the kernel's numbers. */
static const struct {
    const char *name;
    const char *alias;
    uint32_t flags;
    const char *description;
} events[] = {
    {"cpu-clock", NULL, CLOCK, "Time on a CPU, by that CPU's timer"},
    {"task-clock", NULL, CLOCK, "Time that the tasks spent running"},
    {"page-faults", "faults", 0, "Page faults"},
    {"context-switches", "cs", KERNEL, "Times that a task left its CPU"},
    {"cpu-migrations", "migrations", KERNEL, "Times that a task moved to another CPU"},
    {"minor-faults", NULL, 0, "Page faults that needed no I/O"},
    {"major-faults", NULL, 0, "Page faults that waited for I/O"},
    {"alignment-faults", NULL, 0, "Unaligned accesses that the kernel fixed up"},
    {"emulation-faults", NULL, 0, "Instructions that the kernel emulated"},
    {"dummy", NULL, 0, "Counts nothing; carries records such as mmap and fork"},
    {"bpf-output", NULL, 0, "Samples that BPF programs write"},
    {"cgroup-switches", NULL, KERNEL, "Context switches to a task of another cgroup"},
};

struct perfrig_error *resolve_in_software(const struct perfrig_host *host,
                                          struct perfrig_resolution *resolution,
                                          const char *instance, const struct perfrig_attr *attr,
                                          uint32_t flags, const char *unit)
{
    const struct perfrig_event event = {
        .size = sizeof(event),
        .kind = PERFRIG_EVENT_PERF,
        .flags = flags | PERFRIG_EVENT_ANY_GROUP,
        .unit = unit,
    };
    const struct perfrig_source source = {
        .size = sizeof(source), .instance = instance, .attr = *attr};

    TRY(host->resolve->set_event(resolution, &event));
    return host->resolve->add_source(resolution, &source);
}

bool software_parse(const char *name, struct perfrig_attr *attr)
{
    for (size_t i = 0; i < ARRAY_LENGTH(events); i++)
        if (!strcasecmp(name, events[i].name) ||
            (events[i].alias && !strcasecmp(name, events[i].alias))) {
            attr->type = PERF_TYPE_SOFTWARE;
            attr->config = i;
            return true;
        }
    return false;
}

const char *software_name(const struct perfrig_attr *attr)
{
    bool is_known = attr->type == PERF_TYPE_SOFTWARE && attr->config < ARRAY_LENGTH(events);

    return is_known ? events[attr->config].name : NULL;
}

struct perfrig_error *software_resolve(const struct perfrig_host *host,
                                       const struct perfrig_attr *attr,
                                       struct perfrig_resolution *resolution)
{
    uint32_t flags = attr->config < ARRAY_LENGTH(events) ? events[attr->config].flags : 0;

    return resolve_in_software(host, resolution, "software", attr, flags,
                               flags & CLOCK ? "ns" : "");
}

struct perfrig_error *software_resolve_terms(const struct perfrig_host *host, const char *terms,
                                             struct perfrig_resolution *resolution)
{
    /* Its type is fixed, so it works where sysfs is hidden. */
    static const struct perfrig_sysfs_pmu pmu = {.name = "software", .type = PERF_TYPE_SOFTWARE};
    const struct perfrig_encoding *encoding;
    struct perfrig_attr named = {0};
    size_t length = strcspn(terms, ",");
    AUTO_FREE char *first = strndup(terms, length);

    TRY_ALLOC(host, first);
    bool is_named = software_parse(first, &named);
    if (is_named)
        terms += length + !!terms[length];
    TRY(host->machine->encode(host, &pmu, terms, &encoding));

    struct perfrig_attr attr = encoding->attr;
    if (is_named)
        attr.config = named.config;
    return software_resolve(host, &attr, resolution);
}

struct perfrig_error *software_list(perfrig_listing_fn visit, void *context)
{
    for (size_t i = 0; i < ARRAY_LENGTH(events); i++) {
        const struct perfrig_listing listing = {
            .size = sizeof(listing), .spec = events[i].name, .description = events[i].description};

        TRY(visit(context, &listing));
    }
    return NULL;
}
