#include "plan/steps.h"
#include "region/user_read.h"

static bool needs_each_cpu(const struct plan *plan, const struct plan_group *group)
{
    const struct job_run *run = &plan->job->run;

    VEC_FOREACH (member, &group->members)
        if (member->source->cpus)
            return true;
    /* Ending threads report to a ring, which an inherited event can only have on one CPU. */
    return !cpuset_equal(&group->cpus, &plan->cpus) || run->cpus || run->per == PER_CPU ||
           run->per == PER_CORE || run->per == PER_SOCKET ||
           (run->per == PER_THREAD && run->target == TARGET_WORKLOAD);
}

static uint64_t leader_flags(const struct plan *plan, const struct plan_group *group)
{
    const struct job_run *run = &plan->job->run;
    uint64_t flags = PERFRIG_ATTR_DISABLED;
    unsigned modifiers = group->job && group->job->pinned ? SPEC_PINNED : 0;

    VEC_FOREACH (member, &group->members)
        modifiers |= member->event->spec.modifiers;
    if (modifiers & SPEC_PINNED)
        flags |= PERFRIG_ATTR_PINNED;
    if (modifiers & SPEC_EXCLUSIVE)
        flags |= PERFRIG_ATTR_EXCLUSIVE;

    /* Samples taken after a delay need the mappings that were made before it. */
    bool starts_at_once = (!run->delay_ns && !run->paused) || (group->roles & ROLE_SIDE_BAND);
    if (plan_group_follows_tasks(group) && run->target == TARGET_WORKLOAD && starts_at_once)
        flags |= PERFRIG_ATTR_ENABLE_ON_EXEC;
    return flags;
}

void attrs_for_counting(const struct plan *plan, struct plan_group *group)
{
    const struct job_run *run = &plan->job->run;
    /* The kernel then reports each thread's counts as it ends. */
    bool reports_threads =
        run->per == PER_THREAD && run->target == TARGET_WORKLOAD && (group->roles & ROLE_COUNT);

    if (group->reach == REACH_TASK && needs_each_cpu(plan, group))
        group->reach = REACH_TASK_ON_CPUS;

    VEC_FOREACH (member, &group->members) {
        struct perfrig_attr *attr = &member->attr;
        bool is_leader = member == group->members.items;

        *attr = member->source->attr;
        attr->sample_period = 0;
        attr->flags &= ~(PERFRIG_ATTR_FREQ | PERFRIG_ATTR_DISABLED);
        attr->flags |= member->event->attr_flags | (is_leader ? leader_flags(plan, group) : 0);
        attr->read_format = PERFRIG_READ_TIME_ENABLED | PERFRIG_READ_TIME_RUNNING | PERFRIG_READ_ID;
        if (plan_group_reads_in_user_mode(plan, group))
            attr->config1 |= USER_READ_CONFIG1;
        if (plan_group_follows_tasks(group) && run->target != TARGET_CALLER)
            attr->flags |= PERFRIG_ATTR_INHERIT | (reports_threads ? PERFRIG_ATTR_INHERIT_STAT : 0);
        /* An ending thread's group is falling apart, so a member must report only itself. */
        if (is_leader || !(attr->flags & PERFRIG_ATTR_INHERIT_STAT))
            attr->read_format |= PERFRIG_READ_GROUP;
    }
}
