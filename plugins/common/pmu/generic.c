#include "common/pmu/generic.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "common/try.h"

static const struct {
    const char *name;
    const char *alias;
    const char *description;
} hardware[] = {
    [PERF_COUNT_HW_CPU_CYCLES] = {"cycles", "cpu-cycles", "Core clock cycles while not halted"},
    [PERF_COUNT_HW_INSTRUCTIONS] = {"instructions", NULL, "Instructions retired"},
    [PERF_COUNT_HW_CACHE_REFERENCES] = {"cache-references", NULL,
                                        "Cache accesses; the level depends on the CPU"},
    [PERF_COUNT_HW_CACHE_MISSES] = {"cache-misses", NULL, "Those of cache-references that missed"},
    [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = {"branches", "branch-instructions", "Branches retired"},
    [PERF_COUNT_HW_BRANCH_MISSES] = {"branch-misses", NULL, "Mispredicted branches"},
    [PERF_COUNT_HW_BUS_CYCLES] = {"bus-cycles", NULL, "Bus clock cycles"},
    [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = {"stalled-cycles-frontend", "idle-cycles-frontend",
                                               "Cycles in which the front end delivered nothing"},
    [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = {"stalled-cycles-backend", "idle-cycles-backend",
                                              "Cycles in which the back end accepted nothing"},
    [PERF_COUNT_HW_REF_CPU_CYCLES] = {"ref-cycles", NULL,
                                      "Cycles while not halted, at a constant reference rate"},
};

enum {
    LOAD = 1 << 0,
    STORE = 1 << 1,
    PREFETCH = 1 << 2
};

static const struct {
    const char *name;
    const char *description;
    unsigned operations;
} caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = {"L1-dcache", "Level 1 data cache", LOAD | STORE | PREFETCH},
    [PERF_COUNT_HW_CACHE_L1I] = {"L1-icache", "Level 1 instruction cache", LOAD | PREFETCH},
    [PERF_COUNT_HW_CACHE_LL] = {"LLC", "Last-level cache", LOAD | STORE | PREFETCH},
    [PERF_COUNT_HW_CACHE_DTLB] = {"dTLB", "Data TLB", LOAD | STORE | PREFETCH},
    [PERF_COUNT_HW_CACHE_ITLB] = {"iTLB", "Instruction TLB", LOAD},
    [PERF_COUNT_HW_CACHE_BPU] = {"branch", "Branch predictor", LOAD},
    [PERF_COUNT_HW_CACHE_NODE] = {"node", "Memory of the local node", LOAD | STORE | PREFETCH},
};

/* By the kernel's numbers of the operation, then of the result. */
static const char *const suffixes[3][2] = {
    {"loads", "load-misses"},
    {"stores", "store-misses"},
    {"prefetches", "prefetch-misses"},
};

#define PER_CACHE 6
#define CACHE_EVENTS (ARRAY_LENGTH(caches) * PER_CACHE)

struct cache_event {
    const char *cache;
    const char *suffix;
    const char *description;
    uint64_t config;
};

/* False for a combination that makes no sense, such as stores to the instruction cache. */
static bool cache_event(size_t index, struct cache_event *event)
{
    size_t cache = index / PER_CACHE, operation = index % PER_CACHE / 2, result = index % 2;

    *event = (struct cache_event){caches[cache].name, suffixes[operation][result],
                                  caches[cache].description, cache | operation << 8 | result << 16};
    return caches[cache].operations >> operation & 1;
}

static bool names_cache_event(const char *name, const struct cache_event *event)
{
    size_t length = strlen(event->cache);

    if (strncasecmp(name, event->cache, length) != 0 || name[length] != '-')
        return false;
    /* perf reads a missing operation as a load. */
    name += length + 1;
    return !strcasecmp(strcasecmp(name, "misses") ? name : "load-misses", event->suffix);
}

bool generic_event_parse(const char *name, struct perfrig_attr *attr)
{
    struct cache_event event;

    for (size_t i = 0; i < ARRAY_LENGTH(hardware); i++)
        if (!strcasecmp(name, hardware[i].name) ||
            (hardware[i].alias && !strcasecmp(name, hardware[i].alias))) {
            attr->type = PERF_TYPE_HARDWARE;
            attr->config = i;
            return true;
        }
    for (size_t i = 0; i < CACHE_EVENTS; i++)
        if (cache_event(i, &event) && names_cache_event(name, &event)) {
            attr->type = PERF_TYPE_HW_CACHE;
            attr->config = event.config;
            return true;
        }
    return false;
}

const char *generic_event_name(const struct perfrig_attr *attr, char buffer[GENERIC_NAME_SIZE])
{
    uint32_t config = (uint32_t)attr->config;
    struct cache_event event;

    if (attr->type == PERF_TYPE_HARDWARE)
        return config < ARRAY_LENGTH(hardware) ? hardware[config].name : NULL;
    for (size_t i = 0; attr->type == PERF_TYPE_HW_CACHE && i < CACHE_EVENTS; i++) {
        if (cache_event(i, &event) && event.config == config) {
            snprintf(buffer, GENERIC_NAME_SIZE, "%s-%s", event.cache, event.suffix);
            return buffer;
        }
    }
    return NULL;
}

struct perfrig_error *generic_event_list(const char *unavailable, perfrig_listing_fn visit,
                                         void *context)
{
    struct perfrig_listing listing = {.size = sizeof(listing), .unavailable = unavailable};
    struct cache_event event;
    char name[GENERIC_NAME_SIZE], description[64];

    for (size_t i = 0; i < ARRAY_LENGTH(hardware); i++) {
        listing.spec = hardware[i].name;
        listing.description = hardware[i].description;
        TRY(visit(context, &listing));
    }
    listing.spec = name;
    listing.description = description;
    for (size_t i = 0; i < CACHE_EVENTS; i++) {
        if (!cache_event(i, &event))
            continue;
        snprintf(name, sizeof(name), "%s-%s", event.cache, event.suffix);
        snprintf(description, sizeof(description), "%s: %s", event.description, event.suffix);
        TRY(visit(context, &listing));
    }
    return NULL;
}
