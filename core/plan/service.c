/* Groups that count nothing themselves, but serve the others. */
#include <linux/perf_event.h>

#include "lib/clock.h"
#include "plan/steps.h"

#define SIDE_BAND_RING_BYTES (256 * 1024)
#define SWITCH_RING_BYTES (2048 * 1024)

/* The ABI's placeholder event, which exists for this purpose. */
static const struct perfrig_source placeholder = {
    .instance = "software",
    .weight = 1,
    .attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY},
};

static struct perfrig_error *add_group(struct planner *planner, enum plan_role role,
                                       const char *name, const char *purpose,
                                       struct plan_group **added)
{
    struct plan_event *event = ARENA_NEW(&planner->arena, struct plan_event);
    struct plan_group *group = ARENA_NEW(&planner->arena, struct plan_group);

    TRY_ALLOC(event && group && VEC_PUSH(&planner->arena, &planner->plan.groups, group));
    *event = (struct plan_event){
        .name = name,
        .measured = name,
        .purpose = purpose,
        .resolution.event = {.kind = PERFRIG_EVENT_PERF, .unit = "", .scale = 1},
        .attr_flags = PERFRIG_ATTR_EXCLUDE_KERNEL | PERFRIG_ATTR_EXCLUDE_HV,
    };
    *group = (struct plan_group){
        .instance = placeholder.instance,
        .reach = plan_targets_tasks(&planner->plan) ? REACH_TASK_ON_CPUS : REACH_CPUS,
        .cpus = planner->plan.cpus,
        .roles = role,
    };
    TRY_ALLOC(VEC_PUSH(&planner->arena, &group->members,
                       (struct plan_member){.event = event, .source = &placeholder}));
    attrs_for_counting(&planner->plan, group);
    *added = group;
    return NULL;
}

/* On a forward ring of its own, where neither overwriting nor a flood of samples can reach it. */
static struct perfrig_error *add_side_band(struct planner *planner, bool copies_stacks,
                                           bool has_switches)
{
    const struct cpuset *online;
    struct plan_group *group;

    TRY(machine_online(planner->plan.machine, &online));
    TRY(add_group(planner, ROLE_SIDE_BAND, "side-band", "it reports mappings and task names",
                  &group));
    /* A task can map a library on one CPU and be sampled on another. */
    group->cpus = *online;
    group->ring_bytes = SIDE_BAND_RING_BYTES;

    struct perfrig_attr *attr = &group->members.items[0].attr;
    attr->flags |= PERFRIG_ATTR_MMAP | PERFRIG_ATTR_MMAP2 | PERFRIG_ATTR_COMM |
                   PERFRIG_ATTR_COMM_EXEC | PERFRIG_ATTR_TASK | PERFRIG_ATTR_SAMPLE_ID_ALL |
                   PERFRIG_ATTR_USE_CLOCKID;
    attr->flags |= planner->plan.lacks & LACKS_BUILD_IDS ? 0 : PERFRIG_ATTR_BUILD_ID;
    /* Other readers of a stored recording look for unwind tables in the mappings of data. */
    attr->flags |= copies_stacks && planner->needs & PERFRIG_NEED_RAW ? PERFRIG_ATTR_MMAP_DATA : 0;
    attr->clockid = CLOCK_MONOTONIC;
    if (has_switches) {
        attr->flags |= PERFRIG_ATTR_CONTEXT_SWITCH;
        attr->config1 = MARK_HAS_SWITCHES;
        group->ring_bytes = SWITCH_RING_BYTES;
    }
    attr->sample_type = PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_IP | PERFRIG_FIELD_TID |
                        PERFRIG_FIELD_TIME |
                        (plan_targets_tasks(&planner->plan) ? 0 : PERFRIG_FIELD_CPU);
    attr->read_format &= ~PERFRIG_READ_GROUP;
    attr->read_format |= planner->plan.lacks & LACKS_LOST_FORMAT ? 0 : PERFRIG_READ_LOST;
    return NULL;
}

/* The kernel forgets that a pinned group lost its place when the task ends; only its time shows. */
static bool can_stop_unnoticed(const struct plan_group *group)
{
    return (group->roles & ROLE_COUNT) && group->uses_counters && group->reach == REACH_TASK &&
           (group->members.items[0].attr.flags & PERFRIG_ATTR_PINNED);
}

struct perfrig_error *add_service_groups(struct planner *planner)
{
    bool samples = false, copies_stacks = false, needs_clock = false, needs_task_clock = false;
    bool has_switches = false, has_raw_data = false;
    struct plan_group *clock;

    VEC_FOREACH (group, &planner->plan.groups) {
        samples |= (*group)->roles & ROLE_SAMPLE;
        VEC_FOREACH (member, &(*group)->members) {
            copies_stacks |= member->attr.sample_type & PERFRIG_FIELD_STACK_USER;
            has_switches |= plan_event_takes_waits(member->event);
            /* A system call's number means another in a 32-bit process, which its mappings show. */
            has_raw_data |= member->attr.type == PERF_TYPE_TRACEPOINT &&
                            (member->attr.sample_type & PERFRIG_FIELD_RAW);
        }
        needs_clock |= ((*group)->roles & ROLE_COUNT) && (*group)->uses_counters &&
                       (*group)->reach == REACH_TASK_ON_CPUS;
        needs_task_clock |= can_stop_unnoticed(*group);
    }
    if (has_switches || has_raw_data ||
        (samples && (planner->needs & (PERFRIG_NEED_RECORDS | PERFRIG_NEED_SYMBOLS))))
        TRY(add_side_band(planner, copies_stacks, has_switches));
    if (needs_clock)
        TRY(add_group(planner, ROLE_CLOCK, "time-on-cpu",
                      "it tells multiplexing from time spent on other CPUs", &clock));
    if (needs_task_clock) {
        TRY(add_group(planner, ROLE_CLOCK, "time-running",
                      "it shows whether a pinned group kept its place", &clock));
        clock->reach = REACH_TASK;
    }
    return NULL;
}
