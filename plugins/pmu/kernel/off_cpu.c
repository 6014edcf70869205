/* Time off the CPU. The host works it out from switch records; these give it stacks and wake-ups.
 */
#include <linux/perf_event.h>
#include <string.h>

#include "events.h"
#include "lib/perf_format.h"

static const struct {
    const char *name;
    uint64_t config; /* of what samples the time on the CPU */
    const char *description;
} events[] = {
    {"offcpu-time", PERF_COUNT_SW_DUMMY,
     "Time that the threads were switched out; with :S, a sample for each wait"},
    {"wall-clock", PERF_COUNT_SW_CPU_CLOCK,
     "The threads' time on and off the CPU; with :S, both in one profile"},
};

/* 0 unless this user may sample its raw data. */
static struct perfrig_error *find_waking(const struct perfrig_host *host, uint64_t *id)
{
    static const char *const paths[] = {"/sys/kernel/tracing/events/sched/sched_waking/id",
                                        "/sys/kernel/debug/tracing/events/sched/sched_waking/id"};
    const char *text;

    TRY(host->machine->read_file(host, "/proc/sys/kernel/perf_event_paranoid", &text));
    if (geteuid() && (!text || *text != '-'))
        return NULL;
    for (size_t i = 0; !*id && i < ARRAY_LENGTH(paths); i++) {
        TRY(host->machine->read_file(host, paths[i], &text));
        *id = text ? strtoull(text, NULL, 10) : 0;
    }
    return NULL;
}

static struct perfrig_error *add_companion(const struct perfrig_host *host,
                                           struct perfrig_resolution *resolution, uint32_t type,
                                           uint64_t config)
{
    const struct perfrig_source source = {
        .size = sizeof(source),
        .instance = type == PERF_TYPE_SOFTWARE ? "software" : "tracepoint",
        .attr = {.type = type, .config = config, .sample_period = 1, .config1 = MARK_SERVES_WAITS}};

    return host->resolve->add_source(resolution, &source);
}

bool off_cpu_has(const char *name)
{
    return !strcasecmp(name, events[0].name) || !strcasecmp(name, events[1].name);
}

struct perfrig_error *off_cpu_resolve(const struct perfrig_host *host, const char *name,
                                      struct perfrig_resolution *resolution)
{
    uint64_t waking = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(events); i++) {
        if (strcasecmp(name, events[i].name) != 0)
            continue;
        TRY(resolve_in_software(host, resolution, "software",
                                &(struct perfrig_attr){.type = PERF_TYPE_SOFTWARE,
                                                       .config = events[i].config,
                                                       .config1 = MARK_TAKES_WAITS},
                                PERFRIG_EVENT_COUNTS_ALL_MODES, "ns"));
        TRY(add_companion(host, resolution, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES));
        TRY(find_waking(host, &waking));
    }
    return waking ? add_companion(host, resolution, PERF_TYPE_TRACEPOINT, waking) : NULL;
}

struct perfrig_error *off_cpu_list(perfrig_listing_fn visit, void *context)
{
    for (size_t i = 0; i < ARRAY_LENGTH(events); i++)
        TRY(visit(context,
                  &(struct perfrig_listing){sizeof(struct perfrig_listing), .spec = events[i].name,
                                            .description = events[i].description}));
    return NULL;
}
