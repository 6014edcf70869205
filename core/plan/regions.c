/*
 * A kernel group for each [region] section. Its begin and end take a sample each time. Where the
 * job's events can be read in those, they follow, and an event that samples each switch leads.
 */
#include <linux/perf_event.h>
#include <string.h>

#include "lib/clock.h"
#include "plan/steps.h"

#define MIB (UINT64_C(1) << 20)
#define ALL_RINGS (32 * MIB)
#define PLAIN_FLAGS                                                                                \
    (PERFRIG_EVENT_ANY_GROUP | PERFRIG_EVENT_KERNEL_ONLY | PERFRIG_EVENT_COUNTS_ALL_MODES |        \
     PERFRIG_EVENT_HOOKED)

static const struct perfrig_source switches = {
    .instance = "software",
    .weight = 1,
    .attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES},
};

/* One counter that the kernel keeps in software, and whose raw count is its value. */
static bool is_plain(const struct plan_event *event)
{
    const struct perfrig_resolution *resolution = &event->resolution;

    return plan_event_is(event, PERFRIG_EVENT_PERF) &&
           plan_event_has(event, PERFRIG_EVENT_ANY_GROUP) &&
           !plan_event_has(event, ~(uint32_t)PLAIN_FLAGS) && resolution->sources.count == 1 &&
           !resolution->sources.items->cpus && resolution->event.scale == 1 &&
           resolution->sources.items->weight == 1 &&
           (resolution->sources.items->attr.type == PERF_TYPE_SOFTWARE ||
            resolution->sources.items->attr.type == PERF_TYPE_TRACEPOINT);
}

const char *plan_region_why_not(const struct plan *plan, const struct plan_event *event)
{
    /* While a group waited for a hardware counter, the kernel would drop its samples unseen. */
    if (!is_plain(event))
        return "a probed region counts only the kernel's software events, tracepoints and probes";
    if (!plan_targets_tasks(plan) || plan->job->run.cpus)
        return "the job counts on CPUs, and a region goes wherever its thread does";
    if (plan->lacks & LACKS_INHERITED_READS)
        return "this kernel cannot read a thread's counts at a probe (Linux 6.12 can)";
    if (!plan->may_count_kernel)
        return "to follow a thread from CPU to CPU, a probed region must count in kernel mode";
    return NULL;
}

static struct perfrig_error *choose_mark(struct planner *planner, struct plan_event *event)
{
    struct perfrig_error *reason = NULL;

    VEC_FOREACH (spec, &event->job->alternatives) {
        error_free(reason);
        event->spec = *spec;
        event->alternative = (size_t)(spec - event->job->alternatives.items);
        reason = route_event(planner, event) ?: fit_event(planner, event);
        if (!reason || reason->status != PERFRIG_UNAVAILABLE)
            break;
    }
    if (!reason &&
        (!is_plain(event) || event->resolution.sources.items->attr.type != PERF_TYPE_TRACEPOINT))
        reason =
            error_new(PERFRIG_BAD_INPUT, "a region begins and ends at a probe or a tracepoint");
    return error_at(error_context(reason, "%s", event->spec.text), event->job->place);
}

/* Without `job`, a refusal is not held against the job's own event. */
static struct perfrig_error *add_member(struct planner *planner, struct plan_group *group,
                                        struct plan_event model,
                                        const struct perfrig_source *source)
{
    struct plan_event *event = arena_copy(&planner->arena, &model, sizeof(model));

    TRY_ALLOC(event && VEC_PUSH(&planner->arena, &group->members,
                                (struct plan_member){.event = event, .source = source}));
    event->job = NULL;
    event->group = group->job;
    event->precise = event->spec.precise = event->spec.modifiers = 0;
    return NULL;
}

static struct perfrig_error *add_members(struct planner *planner, struct plan_group *group,
                                         size_t *count_count)
{
    const struct plan_event *counted[REGION_COUNTS];

    VEC_FOREACH (event, &planner->plan.events)
        if (*count_count < REGION_COUNTS && !plan_region_why_not(&planner->plan, *event))
            counted[(*count_count)++] = *event;
    /* The kernel serves the oldest event last, so a count of switches includes the one in hand. */
    if (*count_count)
        TRY(add_member(planner, group,
                       (struct plan_event){
                           .name = "switches",
                           .measured = "switches",
                           .resolution.event = {.kind = PERFRIG_EVENT_PERF, .unit = "", .scale = 1},
                       },
                       &switches));
    VEC_FOREACH (mark, &group->job->events) {
        struct plan_event event = {.name = mark->name, .group = group->job, .job = mark};

        TRY(choose_mark(planner, &event));
        TRY(add_member(planner, group, event, event.resolution.sources.items));
    }
    for (size_t i = 0; i < *count_count; i++)
        TRY(add_member(planner, group, *counted[i], counted[i]->resolution.sources.items));
    return NULL;
}

/* As a mask of the kernel's registers; 0 if it is not known. */
static struct perfrig_error *find_stack_pointer(struct machine *machine, uint64_t *mask)
{
    static const struct {
        const char *arch;
        unsigned number;
    } pointers[] = {{"x86_64", 7},  {"i686", 7},    {"aarch64", 31},
                    {"armv7l", 13}, {"riscv64", 2}, {"ppc64le", 1}};
    const struct perfrig_cpu_model *model;

    TRY(machine_cpu_model(machine, &model));
    for (size_t i = 0; i < ARRAY_LENGTH(pointers); i++)
        if (!strcmp(model->arch, pointers[i].arch))
            *mask = UINT64_C(1) << pointers[i].number;
    return NULL;
}

static void set_attrs(struct plan_group *group, size_t count_count, uint64_t registers)
{
    VEC_FOREACH (member, &group->members) {
        struct perfrig_attr *attr = &member->attr;

        attr->flags |= PERFRIG_ATTR_USE_CLOCKID;
        attr->clockid = CLOCK_MONOTONIC;
        if (member >= group->members.items + group->members.count - count_count)
            continue;
        /* With the period, a tracepoint that counts by more than 1 still gives one sample. */
        attr->sample_period = 1;
        attr->sample_type = PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME |
                            PERFRIG_FIELD_PERIOD | (count_count ? PERFRIG_FIELD_READ : 0);
        attr->sample_regs_user = member->source == &switches ? 0 : registers;
        attr->sample_type |= attr->sample_regs_user ? PERFRIG_FIELD_REGS_USER : 0;
    }
    group->members.items[0].attr.flags |= PERFRIG_ATTR_TASK;
}

static struct perfrig_error *add_region(struct planner *planner, const struct job_region *region)
{
    struct plan *plan = &planner->plan;
    struct plan_group *group = ARENA_NEW(&planner->arena, struct plan_group);
    const struct cpuset *online;
    size_t count_count = 0;
    uint64_t registers = 0;

    TRY(machine_online(plan->machine, &online));
    TRY_ALLOC(group && VEC_PUSH(&planner->arena, &plan->groups, group));
    /* A call may begin on one CPU and end on any other. */
    *group = (struct plan_group){.job = &region->group,
                                 .instance = switches.instance,
                                 .reach = plan_targets_tasks(plan) ? REACH_TASK_ON_CPUS
                                          : plan->job->run.target == TARGET_CGROUP ? REACH_CGROUP
                                                                                   : REACH_CPUS,
                                 .cpus = *online,
                                 .roles = ROLE_REGION,
                                 .ring_bytes = 8 * MIB};
    while (group->ring_bytes > MIB && group->ring_bytes * cpuset_count(online) > ALL_RINGS)
        group->ring_bytes /= 2;
    TRY_ALLOC(group->purpose = arena_printf(&planner->arena, "for region %s", region->name));
    TRY(add_members(planner, group, &count_count));
    if (region->is_function)
        TRY(find_stack_pointer(plan->machine, &registers));
    attrs_for_counting(plan, group);
    set_attrs(group, count_count, registers);
    return NULL;
}

struct perfrig_error *add_region_groups(struct planner *planner)
{
    struct plan *plan = &planner->plan;

    if (!plan->job->regions.count)
        return NULL;
    TRY(fit_allows(planner, ACCESS_KERNEL_MODE, &plan->may_count_kernel));
    plan->may_count_kernel &= !(plan->lacks & LACKS_KERNEL_MODE);
    VEC_FOREACH (region, &plan->job->regions)
        TRY(add_region(planner, region));
    return NULL;
}
