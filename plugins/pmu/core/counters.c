/*
 * The kernel accepts a group that fits an idle PMU, and then never runs it if the watchdog is in
 * the way. So this errs on the side of smaller groups.
 */
#include "counters.h"

#include <ctype.h>
#include <linux/perf_event.h>

/* Sets of counters have a bit for each. */
#define GENERAL(count) ((UINT64_C(1) << (count)) - 1)
#define GENERAL_LIMIT 32
#define FIXED(number) (UINT64_C(1) << (GENERAL_LIMIT + (number)))
#define TOPDOWN(number) FIXED(16 + (number))
#define COUNTER_LIMIT 64

#define EVENT(attr) ((attr)->config & 0xff)
#define UMASK(attr) ((attr)->config >> 8 & 0xff)
#define INTEL_ANY_THREAD (UINT64_C(1) << 21)
#define INTEL_UNCORE_FIXED 0xff
#define AMD_EVENT 0xf000000ff
#define AMD_FLOPS 0x003
#define ARM_CYCLES 0x11

struct demand {
    uint64_t sets[COUNTER_LIMIT]; /* for each counter that is needed, those that would do */
    size_t count;
};

struct code {
    uint64_t type, config;
};

static void **slot_of(struct core *core, const struct perfrig_attr *attr)
{
    return map_slot(&core->counters, &(struct code){attr->type, attr->config}, sizeof(struct code));
}

static uint64_t noted(const struct core *core, uint32_t type, uint64_t config, uint64_t otherwise)
{
    return (uintptr_t)map_get(&core->counters, &(struct code){type, config}, sizeof(struct code))
               ?: otherwise;
}

struct perfrig_error *counters_note(struct core *core, const struct perfrig_attr *attr,
                                    const char *counters)
{
    uintptr_t set = 0;
    void **slot;

    for (char *end; isdigit((unsigned char)*counters); counters = end + strspn(end, ", "))
        set |= (uintptr_t)1 << MIN(strtoul(counters, &end, 10), GENERAL_LIMIT - 1);
    TRY_ALLOC(core->host, slot = slot_of(core, attr));
    *slot = (void *)(*slot && set ? (uintptr_t)*slot & set : (uintptr_t)*slot | set);

    /* Under a code that no event has: all the counters that this PMU is known to have. */
    TRY_ALLOC(core->host, slot = slot_of(core, &(struct perfrig_attr){.type = attr->type,
                                                                      .config = UINT64_MAX}));
    *slot = (void *)((uintptr_t)*slot | set);
    return NULL;
}

static struct perfrig_error *read_surroundings(struct core *core)
{
    const struct perfrig_host *host = core->host;
    const struct perfrig_cpu *const *cpus;
    const char *watchdog;
    size_t count;

    if (core->knows_surroundings)
        return NULL;
    TRY(host->machine->read_file(host, "/proc/sys/kernel/nmi_watchdog", &watchdog));
    core->has_watchdog = watchdog && *watchdog == '1';
    TRY(host->machine->cpus(host, &cpus, &count));
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < i; k++)
            core->has_smt |= cpus[k]->socket == cpus[i]->socket && cpus[k]->die == cpus[i]->die &&
                             cpus[k]->core == cpus[i]->core;
    core->knows_surroundings = true;
    return NULL;
}

struct perfrig_error *counters_forbid_group(struct core *core, const char *constraint,
                                            bool *forbids)
{
    TRY(read_surroundings(core));
    *forbids = !strcmp(constraint, "NO_GROUP_EVENTS") ||
               (core->has_smt && !strcmp(constraint, "NO_GROUP_EVENTS_SMT")) ||
               (core->has_watchdog && strstr(constraint, "NMI"));
    return NULL;
}

static void need(struct demand *demand, uint64_t set)
{
    if (demand->count < COUNTER_LIMIT)
        demand->sets[demand->count] = set;
    demand->count++;
}

static bool is_generic(const struct perfrig_attr *attr, uint32_t config)
{
    return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == config;
}

/* From Sandy Bridge to Haswell, the kernel gives a thread only half of its counters if need be. */
static bool halves_counters(const struct core *core, const struct perfrig_cpu_model *model)
{
    return core->has_smt && model->family == 6 && model->model < 0x47 &&
           strchr("\x2a\x2d\x3a\x3c\x3e\x3f\x45\x46", (int)model->model);
}

static uint64_t intel_counters(const struct core *core, uint32_t type,
                               const struct perfrig_attr *attr)
{
    uint64_t all = noted(core, type, UINT64_MAX, 0) | GENERAL(4);
    uint64_t code = attr->type == type ? attr->config & ~INTEL_ANY_THREAD : UINT64_MAX;

    if (code == 0xc0 || is_generic(attr, PERF_COUNT_HW_INSTRUCTIONS))
        return FIXED(0) | all;
    if (code == 0x3c || is_generic(attr, PERF_COUNT_HW_CPU_CYCLES))
        return FIXED(1) | all;
    if (is_generic(attr, PERF_COUNT_HW_REF_CPU_CYCLES))
        return FIXED(2);
    /* Event 0 stands for a fixed counter or a top-down metric, which the unit mask numbers. */
    if (attr->type == type && !EVENT(attr) && UMASK(attr))
        return UMASK(attr) & 0x80 ? TOPDOWN(UMASK(attr) & 0xf) : FIXED((UMASK(attr) - 1) & 0xf);
    return noted(core, attr->type, attr->config, GENERAL(4));
}

/* Offcore responses have two extra registers. Load latency and the front end have one each. */
static int intel_register(const struct perfrig_attr *attr, size_t *count)
{
    bool is_offcore = EVENT(attr) && strchr("\x2a\x2b\xb7\xbb", (int)EVENT(attr));

    *count = is_offcore ? 2 : 1;
    return is_offcore ? 0 : EVENT(attr) == 0xcd || EVENT(attr) == 0xd0 ? 1 : 2;
}

/* The events of an uncore PMU share one filter. */
static bool has_registers_for(const struct perfrig_group *group, bool is_core)
{
    for (size_t i = 0; i < group->attr_count; i++) {
        size_t offered = 1, used = 0, unused;
        int kind = is_core ? intel_register(group->attrs[i], &offered) : 0;

        for (size_t k = 0; k <= i && group->attrs[i]->config1; k++)
            used += group->attrs[k]->config1 &&
                    (is_core ? intel_register(group->attrs[k], &unused) == kind
                             : k == i || group->attrs[k]->config1 != group->attrs[i]->config1);
        if (used > offered)
            return false;
    }
    return true;
}

static void need_for_core(const struct core *core, const struct perfrig_cpu_model *model,
                          uint32_t type, const struct perfrig_attr *attr, struct demand *demand)
{
    uint64_t given = MIN(core->host->option_number(core->host, "counters"), GENERAL_LIMIT);
    uint64_t general = GENERAL(given ?: 6);

    if (!strcmp(model->vendor, "GenuineIntel")) {
        uint64_t set = intel_counters(core, type, attr);

        need(demand, given ? set & (general | ~GENERAL(GENERAL_LIMIT)) : set);
    } else if (model->vendor[0]) {
        /* More than 15 events a cycle need a pair of counters. */
        if (attr->type == type && (attr->config & AMD_EVENT) == AMD_FLOPS)
            need(demand, general);
        need(demand, general);
    } else {
        bool is_cycles = is_generic(attr, PERF_COUNT_HW_CPU_CYCLES) ||
                         (attr->type == type && attr->config == ARM_CYCLES);

        need(demand, general | (is_cycles ? FIXED(0) : 0));
    }
}

/* Finds a counter for one need, moving others where they have a choice. Fixed ones come first. */
static bool assign(const struct demand *demand, size_t index, size_t *holders, uint64_t *tried)
{
    for (uint64_t left; (left = demand->sets[index] & ~*tried);) {
        int counter = COUNTER_LIMIT - 1 - __builtin_clzll(left);

        *tried |= UINT64_C(1) << counter;
        if (!holders[counter] || assign(demand, holders[counter] - 1, holders, tried)) {
            holders[counter] = index + 1;
            return true;
        }
    }
    return false;
}

static bool can_meet(const struct demand *demand, size_t most_general)
{
    size_t holders[COUNTER_LIMIT] = {0}, general = 0;

    for (size_t i = 0; i < demand->count; i++)
        if (demand->count > COUNTER_LIMIT || !assign(demand, i, holders, &(uint64_t){0}))
            return false;
    for (size_t counter = 0; counter < GENERAL_LIMIT; counter++)
        general += holders[counter] != 0;
    return general <= most_general;
}

struct perfrig_error *counters_group_fits(void *self, const struct perfrig_group *group,
                                          uint32_t *fits)
{
    static const struct perfrig_attr watchdog = {.type = PERF_TYPE_HARDWARE};
    struct core *core = self;
    const struct perfrig_sysfs_pmu *pmu = NULL;
    const struct perfrig_cpu_model *model;
    struct demand demand = {.count = 0};

    TRY(core->host->machine->cpu_model(core->host, &model));
    TRY(read_surroundings(core));
    VEC_FOREACH (each, &core->pmus)
        pmu = strcmp((*each)->name, group->instance) ? pmu : *each;

    bool is_intel = !strcmp(model->vendor, "GenuineIntel");
    for (size_t i = 0; i < group->attr_count; i++) {
        const struct perfrig_attr *attr = group->attrs[i];

        if (pmu)
            need_for_core(core, model, pmu->type, attr, &demand);
        else if (!is_intel || EVENT(attr) != INTEL_UNCORE_FIXED)
            need(&demand, noted(core, attr->type, attr->config, GENERAL(model->vendor[0] ? 4 : 3)));
    }
    if (pmu && core->has_watchdog)
        need_for_core(core, model, pmu->type, &watchdog, &demand);
    *fits = (!is_intel || has_registers_for(group, pmu)) &&
            can_meet(&demand, pmu && is_intel && halves_counters(core, model) ? 2 : GENERAL_LIMIT);
    return NULL;
}
