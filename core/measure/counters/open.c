/* Opens a plan's counters, and has the plan revised until the kernel takes it. */
#include "lib/map.h"
#include "measure/counters/attach.h"

static struct perfrig_error *add_totals(struct counters *counters, struct open_group *opened)
{
    VEC_FOREACH (member, &opened->group->members) {
        struct counter_totals *totals = &opened->totals[member - opened->group->members.items];

        *totals = (struct counter_totals){.event = member->event,
                                          .sum = member->sum,
                                          .source = member->source,
                                          .cpu = opened->cpu,
                                          .tid = opened->is_own_share ? opened->tid : 0,
                                          .follows_task = opened->group->reach != REACH_CPUS,
                                          .failure = opened->tid ? counters->attach_doubt : NULL};
        if ((opened->group->roles & ROLE_COUNT) && member->event->job)
            TRY_ALLOC(VEC_PUSH(counters->arena, &counters->totals, totals));
    }
    return NULL;
}

static bool follows_tasks(const struct plan *plan)
{
    VEC_FOREACH (group, &plan->groups)
        if (plan_group_follows_tasks(*group))
            return true;
    return false;
}

static struct perfrig_error *open_all(struct attempt *attempt)
{
    struct counters *counters = attempt->counters;

    TRY(open_groups_add_on_cpus(attempt));
    if (counters->plan->job->run.target == TARGET_CALLER)
        TRY(open_groups_add_on_thread(attempt, attempt->target->threads.items[0], false));
    else if (follows_tasks(counters->plan))
        TRY(counters->plan->job->run.target == TARGET_PID
                ? attach_threads(attempt, &counters->attach_doubt)
                : open_groups_add_on_thread(attempt, attempt->target->pid, false));
    VEC_FOREACH (opened, &counters->groups)
        TRY(add_totals(counters, *opened));
    VEC_FOREACH (event, &counters->plan->events) {
        if (!plan_event_is(*event, PERFRIG_EVENT_POLLED) ||
            !counters_has_pass(counters, (*event)->pass))
            continue;

        struct plan_refusal refusal = {
            .event = *event, .reason = polled_open(&counters->polled, attempt->target, *event)};
        if (refusal.reason)
            TRY(error_context(attempt_refuse(attempt, refusal), "%s", (*event)->name));
    }
    VEC_FOREACH (polled, &counters->polled.counters)
        TRY_ALLOC(VEC_PUSH(counters->arena, &counters->totals, polled->totals));
    return NULL;
}

static bool needs_clock(const struct plan_group *group)
{
    bool is_pinned = group->members.items[0].attr.flags & PERFRIG_ATTR_PINNED;

    return group->uses_counters &&
           (group->reach == REACH_TASK_ON_CPUS || (group->reach == REACH_TASK && is_pinned));
}

static struct perfrig_error *link_clocks(struct counters *counters)
{
    CLEANUP(map_free) struct map clocks = {0};

    /* The clocks are the plan's last groups, so going backwards meets them first. */
    for (size_t i = counters->groups.count; i > 0; i--) {
        struct open_group *opened = counters->groups.items[i - 1];
        const int key[] = {opened->tid, opened->cpu, opened->is_own_share};

        if (opened->group->roles & ROLE_CLOCK) {
            void **entry = map_slot(&clocks, key, sizeof(key));

            TRY_ALLOC(entry);
            *entry = opened;
        } else if (needs_clock(opened->group)) {
            opened->clock = map_get(&clocks, key, sizeof(key));
        }
    }
    return NULL;
}

struct perfrig_error *counters_open(struct planner *planner, struct target *target, size_t pass,
                                    struct arena *arena, struct counters *counters)
{
    const struct plan *plan = planner_plan(planner);

    for (;;) {
        struct attempt attempt = {.counters = counters, .target = target};

        *counters = (struct counters){
            .arena = arena, .plan = plan, .pass = pass, .polled = {.arena = arena, .plan = plan}};
        struct perfrig_error *error = open_all(&attempt);
        if (error) {
            VEC_FOREACH (refusal, &attempt.refusals)
                error_free(refusal->reason);
            return error;
        }
        if (!attempt.refusals.count)
            break;
        counters_close(counters);
        TRY(planner_revise(planner, &attempt.refusals));
    }
    VEC_FOREACH (event, &plan->events)
        if ((*event)->left_out && !(*event)->is_unsupported)
            notices_warn(plan->notices, "%s leaves out %s: that kind of core has no such counter",
                         (*event)->name, (*event)->left_out);
    if (counters->attach_doubt)
        notices_warn(plan->notices,
                     "process %d kept starting threads, so some may be missed or met twice",
                     target->pid);
    VEC_FOREACH (totals, &counters->totals) {
        uint64_t period = counter_totals_read_period(&(*totals)->event->resolution.event);

        if (period && (!counters->read_period_ns || period < counters->read_period_ns))
            counters->read_period_ns = period;
    }
    return link_clocks(counters);
}

void counters_close(struct counters *counters)
{
    open_groups_close(counters);
    polled_close(&counters->polled);
    *counters = (struct counters){0};
}
