/*
 * Plans for a model-written machine, of two sockets with the CPUs 0-3 and 4-7, and for a backend
 * whose events are listed here. This file stands in for the registry of plugins.
 */
#ifndef TESTS_UNIT_PLAN_PLANNING_H
#define TESTS_UNIT_PLAN_PLANNING_H

#include <linux/perf_event.h>

#include "../job/load.h"
#include "../machine/tree.h"
#include "plan/planner.h"

#define SOFT PERFRIG_EVENT_ANY_GROUP
#define UNCORE (PERFRIG_EVENT_NO_TASK | PERFRIG_EVENT_NO_EXCLUDE | PERFRIG_EVENT_NO_SAMPLING)

static const struct known_event {
    const char *name;
    uint32_t type, config, flags;
    struct {
        const char *instance, *cpus;
    } sources[2];
    uint32_t kind, domain;
} known_events[] = {
    {"cycles", PERF_TYPE_RAW, 1, .sources = {{.instance = "cpu"}}},
    {"insns", PERF_TYPE_RAW, 2, .sources = {{.instance = "cpu"}}},
    {"slots", PERF_TYPE_RAW, 3, .sources = {{.instance = "cpu"}}},
    {"retiring", PERF_TYPE_RAW, 4, .sources = {{.instance = "cpu"}}},
    {"parts", PERF_TYPE_RAW, 5, .sources = {{.instance = "cpu"}, {.instance = "cpu"}}},
    {"hybrid", PERF_TYPE_RAW, 6, .sources = {{"big", "0-3"}, {"little", "4-7"}}},
    {"stray", PERF_TYPE_RAW, 4, .sources = {{.instance = "other"}}},
    {"clock", PERF_TYPE_SOFTWARE, 1, SOFT | PERFRIG_EVENT_COUNTS_ALL_MODES,
     .sources = {{.instance = "sw"}}},
    {"faults", PERF_TYPE_SOFTWARE, 2, SOFT, .sources = {{.instance = "sw"}}},
    {"switches", PERF_TYPE_SOFTWARE, 3, SOFT | PERFRIG_EVENT_KERNEL_ONLY,
     .sources = {{.instance = "sw"}}},
    {"trace", PERF_TYPE_TRACEPOINT, 7, SOFT, .sources = {{.instance = "tp"}}},
    {"tsc", 10, 0, SOFT | PERFRIG_EVENT_NO_EXCLUDE | PERFRIG_EVENT_NO_SAMPLING,
     .sources = {{.instance = "msr"}}},
    {"energy", 10, 1, SOFT | PERFRIG_EVENT_PER_SOCKET, .sources = {{.instance = "msr"}}},
    {"reads", 11, 1, UNCORE, .sources = {{"imc", "0,4"}}},
    {"dies", 12, 1, UNCORE, .sources = {{"die", "0,2,4,6"}}},
    {"own", .sources = {{.instance = "file"}}, .kind = PERFRIG_EVENT_POLLED, PERFRIG_DOMAIN_TASK},
    {"heat", .sources = {{.instance = "file"}}, .kind = PERFRIG_EVENT_POLLED,
     PERFRIG_DOMAIN_SOCKET},
    {"simulated", .sources = {{.instance = "sim"}}, .kind = PERFRIG_EVENT_WRAPPED},
};

static struct notices notices = NOTICES_INIT;
static struct registry registry;
static struct planner *planner;
static const struct plan *plan;
static uint32_t needs;

static inline struct perfrig_error *list_known(void *self, perfrig_listing_fn visit, void *context)
{
    (void)self;
    return visit(context, &(struct perfrig_listing){.spec = "cycles"});
}

static inline struct perfrig_error *resolve_known(void *self, const struct perfrig_spec *spec,
                                                  struct perfrig_resolution *resolution)
{
    (void)self;
    if (!strcmp(spec->body, "absent"))
        return error_remedy(error_new(PERFRIG_UNAVAILABLE, "not on this machine"), "buy another");
    for (const struct known_event *known = known_events;
         known < known_events + ARRAY_LENGTH(known_events); known++) {
        if (spec->pmu || strcmp(spec->body, known->name) != 0)
            continue;
        resolution->event = (struct perfrig_event){.kind = known->kind ?: PERFRIG_EVENT_PERF,
                                                   .flags = known->flags,
                                                   .domain = known->domain,
                                                   .scale = 1};
        for (size_t i = 0; i < 2 && known->sources[i].instance; i++)
            TRY_ALLOC(VEC_PUSH(
                resolution->arena, &resolution->sources,
                (struct perfrig_source){.instance = known->sources[i].instance,
                                        .cpus = known->sources[i].cpus,
                                        .weight = 1,
                                        .attr = {.type = known->type, .config = known->config}}));
    }
    return NULL;
}

/* `retiring` and `stray` must follow `slots`. */
static inline struct perfrig_error *name_leader(void *self, const struct perfrig_group *group,
                                                const char **spec)
{
    (void)self;
    for (size_t i = 0; i < group->attr_count; i++)
        if (group->attrs[i]->type == PERF_TYPE_RAW && group->attrs[i]->config == 4)
            *spec = "slots";
    return NULL;
}

const struct services *registry_services(const struct registry *asked)
{
    return &asked->services;
}

struct perfrig_error *registry_backend(struct registry *asked, const char *name,
                                       const struct backend **backend)
{
    static const struct backend core = {
        .name = "core",
        .calls = {.list = list_known, .resolve = resolve_known, .group_leader = name_leader}};

    (void)asked;
    *backend = strcmp(name, core.name) ? NULL : &core;
    return NULL;
}

static inline struct perfrig_error *try_plan(const char *const *arguments)
{
    planner_close(planner);
    notices_free(&notices);
    notices = (struct notices)NOTICES_INIT;
    assert_ok(try_load(WORKLOAD, arguments));
    registry.services = (struct services){.job = job, .machine = machine, .notices = &notices};

    struct perfrig_error *error = planner_open(&registry, needs, &planner);
    plan = planner_plan(planner);
    return error;
}

/* Takes the events, and then pairs of arguments. */
#define TRY_PLAN(...) try_plan(ARGUMENTS("-e", __VA_ARGS__))
#define PLAN(...) assert_ok(TRY_PLAN(__VA_ARGS__))

/* "count task{a,b}; sample cpus 0-7{c*}", where * marks an event that takes samples. */
static inline const char *groups(void)
{
    static const char *const reaches[] = {"task", "task on ", "cgroup on ", "cpus "};
    static const char *const roles[] = {[ROLE_COUNT] = "count",
                                        [ROLE_SAMPLE] = "sample",
                                        [ROLE_COUNT | ROLE_SAMPLE] = "both",
                                        [ROLE_SIDE_BAND] = "names",
                                        [ROLE_CLOCK] = "time"};
    LOCAL_BUFFER(text);

    VEC_FOREACH (group, &plan->groups) {
        buffer_printf(&text, "%s%s %s", text.length ? "; " : "", roles[(*group)->roles],
                      reaches[(*group)->reach]);
        if ((*group)->reach != REACH_TASK)
            cpuset_format(&(*group)->cpus, &text);
        if (!(*group)->job)
            continue;
        VEC_FOREACH (member, &(*group)->members)
            buffer_printf(&text, "%c%s%s", member == (*group)->members.items ? '{' : ',',
                          member->event->measured, plan_member_samples(member) ? "*" : "");
        buffer_puts(&text, "}");
    }
    return arena_strdup(&job->arena, buffer_text(&text));
}

#define GROUPS(expected, ...)                                                                      \
    do {                                                                                           \
        PLAN(__VA_ARGS__);                                                                         \
        assert_string_equal(groups(), expected);                                                   \
    } while (0)

static inline const struct perfrig_attr *attr_at(size_t group, size_t member)
{
    assert_true(group < plan->groups.count && member < plan->groups.items[group]->members.count);
    return &plan->groups.items[group]->members.items[member].attr;
}

static inline bool was_told(const char *words)
{
    VEC_FOREACH (text, &notices.texts)
        if (strstr(*text, words))
            return true;
    return false;
}

static inline int make_machine(void **state)
{
    char path[96];

    make_tree(state);
    put("/sys/devices/system/cpu/online", "0-7");
    put("/proc/cpuinfo", "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t: 85");
    for (int cpu = 0; cpu < 8; cpu++) {
        snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology/physical_package_id",
                 cpu);
        put(path, cpu < 4 ? "0" : "1");
    }
    return 0;
}

static inline int remove_machine(void **state)
{
    planner_close(planner);
    notices_free(&notices);
    job_free(job);
    return remove_tree(state);
}

#endif
