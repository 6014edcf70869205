#include "pmus.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include <perfrig/sample.h>

#define INTEL_EVENT_AND_UMASK 0xffff
#define INTEL_MEM_LOADS 0x01cd
#define INTEL_SLOTS 0x0400
#define INTEL_TOPDOWN_METRIC 0x8000
#define INTEL_TOPDOWN_METRIC_INDEX 0x0700

struct perfrig_error *core_find_pmus(struct core *core)
{
    pmu_list *pmus = &core->pmus;
    size_t kinds = 0, kept = 0;

    /* Servers have hundreds of PMUs, which this spares reading. */
    TRY(sysfs_find_pmus(core->host, sysfs_is_instance, "cpu", pmus));
    if (!pmus->count)
        TRY(sysfs_find_pmus(core->host, NULL, NULL, pmus));
    for (size_t i = 0; i < pmus->count; i++) {
        const struct perfrig_sysfs_pmu *pmu = pmus->items[i];

        if (!sysfs_is_core(pmu))
            continue;
        core->is_hybrid |= ++kinds > 1 || starts_with(pmu->name, "cpu_");
        if (!pmu->cpus || pmu->cpus[0])
            pmus->items[kept++] = pmu;
    }
    pmus->count = kept;
    if (kept > CORE_PMU_LIMIT)
        return core->host->error(core->host, PERFRIG_UNAVAILABLE, NULL,
                                 "this machine has more than %d kinds of core", CORE_PMU_LIMIT);
    return NULL;
}

struct perfrig_error *core_why_absent(const struct core *core, const char **reason)
{
    const struct perfrig_cpu_model *model;

    *reason = NULL;
    if (core->pmus.count)
        return NULL;
    TRY(core->host->machine->cpu_model(core->host, &model));
    *reason = model->is_guest
                  ? "the core PMU is absent: this is a virtual machine, and its hypervisor "
                    "provides no hardware counters"
                  : "the core PMU is absent: the kernel has no driver for this CPU, or a "
                    "hypervisor hides its counters";
    return NULL;
}

struct perfrig_error *core_require_pmu(const struct core *core)
{
    const char *reason;

    TRY(core_why_absent(core, &reason));
    if (!reason)
        return NULL;
    return core->host->error(core->host, PERFRIG_UNAVAILABLE,
                             "use bare metal or a guest with a virtual PMU (QEMU: -cpu host), or "
                             "give an alternative, as in `cycles | cpu-clock`",
                             "%s", reason);
}

/* Intel's top-down metrics are shares of the slots counter, which only PMUs with `slots` have. */
static struct perfrig_error *is_topdown_metric(const struct core *core,
                                               const struct perfrig_sysfs_pmu *pmu,
                                               const struct perfrig_attr *attr, bool *is_metric)
{
    uint64_t code = attr->config & INTEL_EVENT_AND_UMASK & ~(uint64_t)INTEL_TOPDOWN_METRIC_INDEX;

    *is_metric = false;
    if (attr->type != pmu->type || code != INTEL_TOPDOWN_METRIC)
        return NULL;
    return sysfs_has_event(core->host, pmu, "slots", is_metric);
}

static struct perfrig_error *covers_all_cpus(const struct core *core,
                                             const struct perfrig_sysfs_pmu *pmu, bool *covers)
{
    const struct perfrig_machine_api *machine = core->host->machine;
    const char *online, *present;

    *covers = !pmu->cpus;
    if (*covers || core->pmus.count > 1)
        return NULL;
    TRY(machine->read_file(core->host, "/sys/devices/system/cpu/online", &online));
    TRY(machine->read_file(core->host, "/sys/devices/system/cpu/present", &present));
    *covers = !online || !strcmp(pmu->cpus, online) || (present && !strcmp(pmu->cpus, present));
    return NULL;
}

static struct perfrig_error *add_source(const struct core *core, size_t index,
                                        const struct perfrig_encoding *encoding,
                                        struct perfrig_resolution *resolution)
{
    struct perfrig_sysfs_pmu pmu = *core->pmus.items[index];
    bool covers_all;

    TRY(covers_all_cpus(core, &pmu, &covers_all));
    if (covers_all)
        pmu.cpus = NULL;
    return sysfs_add_source(core->host, resolution, &pmu, &encoding->attr, encoding->scale);
}

/* A P-core has more slots than an E-core, and sorts them by other rules. */
static bool differs_by_kind(const struct core *core, const struct core_event *event)
{
    size_t wanted = 0, found = 0;

    for (size_t i = 0; i < core->pmus.count; i++) {
        wanted += event->wanted[i];
        found += event->found[i];
    }
    return found < wanted || (found > 1 && !strncasecmp(event->name, "topdown", strlen("topdown")));
}

struct perfrig_error *core_add_event(const struct core *core, const struct core_event *event,
                                     struct perfrig_resolution *resolution)
{
    struct perfrig_event described = {.size = sizeof(described), .kind = PERFRIG_EVENT_PERF};
    struct core_event scaled = *event;

    for (size_t i = 0; i < core->pmus.count; i++) {
        bool is_metric;

        if (!event->found[i])
            continue;
        if (!described.unit) {
            described.unit = event->encodings[i].unit;
            described.scale = event->encodings[i].scale;
        }
        scaled.encodings[i].scale /= described.scale;
        TRY(is_topdown_metric(core, core->pmus.items[i], &event->encodings[i].attr, &is_metric));
        described.flags |= is_metric ? PERFRIG_EVENT_NO_SAMPLING : 0;
    }
    if (!described.unit)
        return NULL;

    described.flags |= differs_by_kind(core, event) ? PERFRIG_EVENT_PER_KIND : 0;
    TRY(core->host->resolve->set_event(resolution, &described));
    for (size_t i = 0; i < core->pmus.count; i++) {
        if (event->found[i])
            TRY(add_source(core, i, &scaled.encodings[i], resolution));
        else if (event->wanted[i])
            core->host->warn(core->host, "%s leaves out CPUs %s, whose PMU %s has no such event",
                             event->name,
                             core->pmus.items[i]->cpus ? core->pmus.items[i]->cpus : "",
                             core->pmus.items[i]->name);
    }
    return NULL;
}

static struct perfrig_error *leader_for(const struct core *core,
                                        const struct perfrig_sysfs_pmu *pmu,
                                        const struct perfrig_attr *attr, const char **leader)
{
    bool needs;

    TRY(is_topdown_metric(core, pmu, attr, &needs));
    if (needs) {
        *leader = "slots";
        return NULL;
    }
    /* Some CPUs tell where a load was served from only while a second event counts. */
    if (attr->type != pmu->type || (attr->config & INTEL_EVENT_AND_UMASK) != INTEL_MEM_LOADS ||
        !(attr->sample_type & PERFRIG_FIELD_DATA_SRC))
        return NULL;
    TRY(sysfs_has_event(core->host, pmu, "mem-loads-aux", &needs));
    if (needs && !*leader)
        *leader = "mem-loads-aux";
    return NULL;
}

/* The kernel takes any modes for a top-down metric, and gives it a share of its leader's slots. */
static struct perfrig_error *require_modes_of_slots(const struct core *core,
                                                    const struct perfrig_sysfs_pmu *pmu,
                                                    const struct perfrig_group *group)
{
    const uint64_t modes = PERFRIG_ATTR_EXCLUDE_USER | PERFRIG_ATTR_EXCLUDE_KERNEL |
                           PERFRIG_ATTR_EXCLUDE_HOST | PERFRIG_ATTR_EXCLUDE_GUEST;
    /* Slots that the planner adds get the modes of the first event that needs a counter. */
    const struct perfrig_attr *slots = NULL;

    for (size_t i = 0; i < group->attr_count; i++) {
        const struct perfrig_attr *attr = group->attrs[i];
        bool is_hardware = attr->type == pmu->type || attr->type == PERF_TYPE_HARDWARE ||
                           attr->type == PERF_TYPE_HW_CACHE;

        if (is_hardware && (!slots || (attr->type == pmu->type && attr->config == INTEL_SLOTS)))
            slots = attr;
    }
    for (size_t i = 0; slots && i < group->attr_count; i++) {
        bool is_metric;

        TRY(is_topdown_metric(core, pmu, group->attrs[i], &is_metric));
        if (is_metric && ((group->attrs[i]->flags ^ slots->flags) & modes))
            return core->host->error(
                core->host, PERFRIG_UNAVAILABLE,
                "give them the same modifiers, or put them in separate groups",
                "top-down events can count only in the modes of their group's leader");
    }
    return NULL;
}

struct perfrig_error *core_group_leader(void *self, const struct perfrig_group *group,
                                        const char **spec)
{
    struct core *core = self;
    const char *leader = NULL;

    for (size_t i = 0; i < core->pmus.count; i++) {
        if (strcmp(core->pmus.items[i]->name, group->instance) != 0)
            continue;
        TRY(require_modes_of_slots(core, core->pmus.items[i], group));
        for (size_t j = 0; j < group->attr_count; j++)
            TRY(leader_for(core, core->pmus.items[i], group->attrs[j], &leader));
    }
    if (leader)
        snprintf(core->leader, sizeof(core->leader), "%s/%s/", group->instance, leader);
    *spec = leader ? core->leader : NULL;
    return NULL;
}
