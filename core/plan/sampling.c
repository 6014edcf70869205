#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "lib/clock.h"
#include "plan/steps.h"

#define KIB UINT64_C(1024)
#define USUAL_RING (512 * KIB) /* what every user may lock for each CPU */
#define LARGE_RING (4096 * KIB)
#define ALL_LARGE_RINGS (8192 * KIB)
/* The kernel takes a multiple of 8 that fits 16 bits. */
#define LARGEST_STACK_COPY 65528
#define PLACE_FIELDS                                                                               \
    (PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_IP | PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME |        \
     PERFRIG_FIELD_CPU | PERFRIG_FIELD_ID | PERFRIG_FIELD_STREAM_ID)
#define USUAL_STACK_COPY (8 * KIB)
#define AUTO_STACK_COPY (32 * KIB)
/* A clock that samples faster than this is likely to be throttled. */
#define SAFE_CLOCK_RATE 2000

static struct perfrig_error *register_mask(struct planner *planner, uint64_t *mask)
{
    static const struct {
        const char *arch;
        uint64_t mask;
    } masks[] = {
        {"x86_64", 0xff0fff}, {"i686", 0xffff},        {"aarch64", 0x1ffffffff},
        {"armv7l", 0xffff},   {"riscv64", 0xffffffff}, {"ppc64le", 0xfffffffffff},
    };
    const struct perfrig_cpu_model *model;

    TRY(machine_cpu_model(planner->plan.machine, &model));
    for (size_t i = 0; i < ARRAY_LENGTH(masks); i++) {
        if (!strcmp(model->arch, masks[i].arch)) {
            *mask = masks[i].mask;
            return NULL;
        }
    }
    return error_new(PERFRIG_UNAVAILABLE, "perfrig does not know the registers of '%s'",
                     model->arch);
}

/* The kernel would take this limit by itself. In the attr, it tells a reader which stacks are cut.
 */
static struct perfrig_error *deepest_callchain(struct planner *planner, uint16_t *depth)
{
    const char *text;

    TRY(machine_read_file(planner->plan.machine, "/proc/sys/kernel/perf_event_max_stack", &text));
    *depth = text ? MIN(strtoul(text, NULL, 10), UINT16_MAX) : 0;
    return NULL;
}

static uint64_t needed_fields(const struct planner *planner, const struct plan_group *group,
                              enum job_callchain callchain)
{
    static const uint64_t for_callchain[] = {
        [CALLCHAIN_FP] = PERFRIG_FIELD_CALLCHAIN,
        [CALLCHAIN_DWARF] =
            PERFRIG_FIELD_CALLCHAIN | PERFRIG_FIELD_REGS_USER | PERFRIG_FIELD_STACK_USER,
        [CALLCHAIN_LBR] = PERFRIG_FIELD_CALLCHAIN | PERFRIG_FIELD_BRANCH_STACK,
    };
    const struct job_sampling *sampling = group->job->sampling;
    uint64_t fields = sampling->fields | PERFRIG_FIELD_IDENTIFIER | for_callchain[callchain];
    size_t written = 0;

    VEC_FOREACH (member, &group->members)
        written += member->event->job != NULL;
    if (!sampling->by_each && written > 1)
        fields |= PERFRIG_FIELD_READ;
    if (sampling->branches)
        fields |= PERFRIG_FIELD_BRANCH_STACK;
    if (!plan_targets_tasks(&planner->plan))
        fields |= PERFRIG_FIELD_CPU;
    if (fields & PERFRIG_FIELD_READ)
        fields |= PERFRIG_FIELD_TID;
    if (planner->needs & PERFRIG_NEED_TIME_ORDER)
        fields |= PERFRIG_FIELD_TIME;
    if (group->is_backward || (planner->needs & (PERFRIG_NEED_SYMBOLS | PERFRIG_NEED_RECORDS)))
        fields |= PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME;
    if (planner->needs & PERFRIG_NEED_SYMBOLS)
        fields |= PERFRIG_FIELD_IP;
    return fields;
}

static struct perfrig_error *check_fields(struct planner *planner, uint64_t fields)
{
    bool allowed = true;

    if (fields & PERFRIG_FIELD_AUX)
        return error_remedy(error_new(PERFRIG_BAD_INPUT,
                                      "the field aux needs a hardware trace, "
                                      "which perfrig reads past but does not take"),
                            "leave it out");
    if (fields & PERFRIG_FIELD_PHYS_ADDR)
        TRY(fit_allows(planner, ACCESS_KERNEL_MODE, &allowed));
    if (allowed)
        return NULL;
    return error_context(
        machine_explain_denial(planner->plan.machine, ACCESS_KERNEL_MODE, 0, EACCES),
        "the field phys_addr");
}

/* A period= or freq= term of the event's own spec wins over the policy. */
static void set_rate(struct plan_member *member, const struct job_sampling *sampling)
{
    const struct perfrig_attr *own = &member->source->attr;
    struct perfrig_attr *attr = &member->attr;

    attr->sample_period = own->sample_period ?: sampling->period ?: sampling->frequency;
    /* With a fixed period, that field would make a software event sample every occurrence. */
    attr->sample_type &= ~PERFRIG_FIELD_PERIOD;
    if (own->sample_period ? own->flags & PERFRIG_ATTR_FREQ : !sampling->period) {
        attr->flags |= PERFRIG_ATTR_FREQ;
        attr->sample_type |= PERFRIG_FIELD_PERIOD;
    }
}

static void set_stacks(struct perfrig_attr *attr, const struct job_sampling *sampling,
                       enum job_callchain callchain)
{
    uint64_t stack_bytes = sampling->stack_bytes
                               ?: callchain == sampling->callchain ? USUAL_STACK_COPY
                                                                   : AUTO_STACK_COPY;

    if (callchain == CALLCHAIN_LBR)
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                   PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS;
    else if (attr->sample_type & PERFRIG_FIELD_BRANCH_STACK)
        attr->branch_sample_type = sampling->branches ?: PERF_SAMPLE_BRANCH_ANY;
    if (attr->sample_type & PERFRIG_FIELD_STACK_USER)
        attr->sample_stack_user = MIN(roundup(stack_bytes, 8), LARGEST_STACK_COPY);
    if (callchain == CALLCHAIN_DWARF)
        attr->flags |= PERFRIG_ATTR_EXCLUDE_CALLCHAIN_USER;
    if ((attr->sample_type & PERFRIG_FIELD_CALLCHAIN) &&
        (attr->flags & PERFRIG_ATTR_EXCLUDE_KERNEL))
        attr->flags |= PERFRIG_ATTR_EXCLUDE_CALLCHAIN_KERNEL;
}

static void make_sampler(const struct plan_group *group, struct plan_member *member)
{
    const struct job_sampling *sampling = group->job->sampling;
    struct perfrig_attr *attr = &member->attr;

    set_rate(member, sampling);
    attr->flags |= (uint64_t)member->event->precise << PERFRIG_ATTR_PRECISE_SHIFT;
    /* A budget must hear of a burst while it can still be stopped. Otherwise: at half full. */
    if (sampling->max_rate)
        attr->wakeup_events = (uint32_t)MIN(sampling->max_rate / 20 + 1, 1000);
}

static bool is_fast_clock(const struct plan_member *member)
{
    uint64_t period = member->attr.sample_period;
    uint64_t rate = member->attr.flags & PERFRIG_ATTR_FREQ ? period : NS_PER_S / period;

    return plan_event_is_clock(member->event) && rate > SAFE_CLOCK_RATE;
}

static enum plan_throttling throttling_of(const struct plan *plan, const struct plan_member *member)
{
    if (attr_has_mark(&member->attr, MARK_SERVES_WAITS))
        return THROTTLED_NEVER;
    if (member->attr.type != PERF_TYPE_SOFTWARE)
        return THROTTLED_IN_BURSTS;
    /* The kernel spares the software events that count one at a time, which is all but clocks. */
    if (member->attr.config > PERF_COUNT_SW_TASK_CLOCK)
        return THROTTLED_NEVER;
    /* An idle CPU has no ticks, so its samples pile up against the limit for one. */
    return plan_targets_tasks(plan) ? THROTTLED_STEADILY : THROTTLED_IN_BURSTS;
}

/* A frequency bounds the flow of samples. A period does not, and copied stacks are large. */
static uint64_t ring_bytes(const struct plan_group *group, uint64_t fields)
{
    const struct job_sampling *sampling = group->job->sampling;
    uint64_t wanted = sampling->buffer_bytes ?: USUAL_RING;
    uint64_t bytes = (uint64_t)sysconf(_SC_PAGESIZE);

    if (!sampling->buffer_bytes && !group->is_backward &&
        (sampling->period || (fields & PERFRIG_FIELD_STACK_USER) ||
         plan_event_takes_waits(group->members.items->event)))
        wanted = MAX(MIN(ALL_LARGE_RINGS / cpuset_count(&group->cpus), LARGE_RING), USUAL_RING);
    while (bytes < wanted)
        bytes *= 2;
    return bytes;
}

/* Returns true if the group no longer covers exactly the target's tasks. */
static bool choose_reach(const struct plan *plan, struct plan_group *group, uint64_t fields)
{
    if (!plan_group_follows_tasks(group))
        return false;
    /* An inherited event can only have a ring if it is bound to one CPU. */
    group->reach = REACH_TASK_ON_CPUS;
    if (!(fields & PERFRIG_FIELD_READ) || !(plan->lacks & LACKS_INHERITED_READS))
        return false;

    if (plan->job->run.target == TARGET_WORKLOAD && !(plan->lacks & LACKS_CGROUP)) {
        group->reach = REACH_CGROUP;
        group->members.items[0].attr.flags &= ~PERFRIG_ATTR_ENABLE_ON_EXEC;
    }
    VEC_FOREACH (member, &group->members)
        member->attr.flags &= ~PERFRIG_ATTR_INHERIT;
    return true;
}

struct perfrig_error *attrs_for_sampling(struct planner *planner, struct plan_group *group)
{
    const struct job_sampling *sampling = group->job->sampling;
    uint64_t registers = 0;
    uint16_t depth = 0;
    enum job_callchain callchain;

    group->roles |= ROLE_SAMPLE;
    group->is_backward = sampling->overwrite || (planner->needs & PERFRIG_NEED_SNAPSHOTS);

    if (group->is_backward && sampling->max_rate)
        return error_at(
            error_remedy(error_new(PERFRIG_BAD_INPUT,
                                   "max_rate cannot watch a ring that is only read for dumps"),
                         "set a frequency instead"),
            sampling->place);

    TRY(choose_callchain(planner, sampling, plan_event_takes_waits(group->members.items->event),
                         &callchain));

    uint64_t fields = needed_fields(planner, group, callchain);
    const struct perfrig_attr *first = &group->members.items->source->attr;
    bool serves_waits = attr_has_mark(first, MARK_SERVES_WAITS);
    /* A wake-up only has to say of which thread. */
    if (serves_waits && first->type == PERF_TYPE_TRACEPOINT) {
        fields = (fields & PLACE_FIELDS) | PERFRIG_FIELD_RAW;
        callchain = CALLCHAIN_NONE;
    }
    TRY(error_at(check_fields(planner, fields), sampling->place));
    if (fields & (PERFRIG_FIELD_REGS_USER | PERFRIG_FIELD_REGS_INTR))
        TRY(error_at(register_mask(planner, &registers), sampling->place));
    if (fields & PERFRIG_FIELD_CALLCHAIN)
        TRY(deepest_callchain(planner, &depth));
    group->ring_bytes = ring_bytes(group, fields);

    bool needs_copy = choose_reach(&planner->plan, group, fields) || sampling->max_rate ||
                      planner->plan.job->run.per == PER_THREAD;

    VEC_FOREACH (member, &group->members) {
        struct perfrig_attr *attr = &member->attr;

        attr->flags = (attr->flags & ~PERFRIG_ATTR_INHERIT_STAT) | PERFRIG_ATTR_USE_CLOCKID;
        attr->clockid = CLOCK_MONOTONIC;
        /* The kernel's count of losses is right for a lone event, but not in every group read. */
        attr->read_format |= PERFRIG_READ_GROUP;
        if (group->members.count == 1)
            attr->read_format &= ~PERFRIG_READ_GROUP;
        if (!(planner->plan.lacks & LACKS_LOST_FORMAT))
            attr->read_format |= PERFRIG_READ_LOST;

        /* perf wants a group's attrs alike in where they hold the id and the readings. */
        attr->sample_type = fields & (PLACE_FIELDS | PERFRIG_FIELD_READ);
        if (member == group->members.items || plan_event_samples(member->event))
            attr->flags |=
                PERFRIG_ATTR_SAMPLE_ID_ALL | (group->is_backward ? PERFRIG_ATTR_WRITE_BACKWARD : 0);
        if (!plan_event_samples(member->event))
            continue;
        attr->sample_type = fields;
        attr->sample_regs_user = fields & PERFRIG_FIELD_REGS_USER ? registers : 0;
        attr->sample_regs_intr = fields & PERFRIG_FIELD_REGS_INTR ? registers : 0;
        attr->sample_max_stack = depth;
        set_stacks(attr, sampling, callchain);
        make_sampler(group, member);
        /* Threads can switch a hundred times as often as a clock samples them. */
        if (serves_waits && !sampling->stack_bytes)
            attr->sample_stack_user = MIN(attr->sample_stack_user, USUAL_STACK_COPY);
        needs_copy |= !serves_waits && is_fast_clock(member);
        group->throttling = MAX(group->throttling, throttling_of(&planner->plan, member));
    }
    /* A copy that needs no hardware counter takes nothing from anyone. */
    if (needs_copy || (group->throttling == THROTTLED_IN_BURSTS && !group->uses_counters))
        group->roles = ROLE_SAMPLE;
    return NULL;
}
