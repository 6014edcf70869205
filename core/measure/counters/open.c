/* Opens a plan's counters, and changes the plan until the kernel takes it. */
#include "lib/map.h"
#include "measure/counters/attach.h"
#include "measure/counters/polled.h"

static struct perfrig_error *add_tallies(struct counters *counters, struct slot *slot)
{
    VEC_FOREACH (member, &slot->group->members) {
        struct counter_totals *tally = &slot->tallies[member - slot->group->members.items];

        *tally = (struct counter_totals){.event = member->event,
                                         .source = member->source,
                                         .cpu = slot->cpu,
                                         .tid = slot->is_own_share ? slot->tid : 0,
                                         .follows_task = slot->group->reach != REACH_CPUS,
                                         .failure = slot->tid ? counters->attach_doubt : NULL};
        if ((slot->group->roles & ROLE_COUNT) && member->event->job)
            TRY_ALLOC(VEC_PUSH(counters->arena, &counters->tallies, tally));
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

    TRY(slots_open_on_cpus(attempt));
    if (follows_tasks(counters->plan))
        TRY(counters->plan->job->run.target == TARGET_PID
                ? attach_threads(attempt, &counters->attach_doubt)
                : slots_open_on_thread(attempt, attempt->target->pid, false));
    VEC_FOREACH (slot, &counters->slots)
        TRY(add_tallies(counters, *slot));
    VEC_FOREACH (event, &counters->plan->events)
        if (plan_event_is(*event, PERFRIG_EVENT_POLLED) &&
            counters_has_pass(counters, (*event)->pass))
            TRY(polled_open(counters, attempt->target, *event,
                            &attempt->refusals[(*event)->index]));
    return NULL;
}

/* Sets *again if the plan has changed. */
static struct perfrig_error *try_plan(struct counters *counters, struct target *target, bool *again)
{
    struct plan *plan = counters->plan;
    struct attempt attempt = {.counters = counters, .target = target};

    TRY_ALLOC(attempt.refusals =
                  ARENA_ARRAY(counters->arena, struct perfrig_error *, plan->events.count));
    struct perfrig_error *error = open_all(&attempt);

    *again = attempt.plan_changed;
    for (size_t i = 0; i < plan->events.count; i++) {
        /* After a change, a refusal may no longer hold. */
        if (error || attempt.plan_changed) {
            error_free(attempt.refusals[i]);
        } else if (attempt.refusals[i]) {
            error = plan_refuse(plan, plan->events.items[i], attempt.refusals[i]);
            *again = true;
        }
    }
    if (!error && !*again)
        return attempt.service_error;
    error_free(attempt.service_error);
    return error ?: plan_regroup(plan);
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
    for (size_t i = counters->slots.count; i > 0; i--) {
        struct slot *slot = counters->slots.items[i - 1];
        const int key[] = {slot->tid, slot->cpu, slot->is_own_share};

        if (slot->group->roles & ROLE_CLOCK) {
            void **entry = map_slot(&clocks, key, sizeof(key));

            TRY_ALLOC(entry);
            *entry = slot;
        } else if (needs_clock(slot->group)) {
            slot->clock = map_get(&clocks, key, sizeof(key));
        }
    }
    return NULL;
}

struct perfrig_error *counters_open(struct plan *plan, struct target *target, size_t pass,
                                    struct arena *arena, struct counters *counters)
{
    for (bool again = true; again;) {
        counters_close(counters);
        *counters = (struct counters){.arena = arena, .plan = plan, .pass = pass};
        TRY(try_plan(counters, target, &again));
    }
    if (counters->attach_doubt)
        notices_warn(plan->notices,
                     "process %d kept starting threads, so some may be missed or met twice",
                     target->pid);
    VEC_FOREACH (tally, &counters->tallies) {
        uint64_t period = counter_totals_read_period(&(*tally)->event->resolution.event);

        if (period && (!counters->read_period_ns || period < counters->read_period_ns))
            counters->read_period_ns = period;
    }
    return link_clocks(counters);
}

void counters_close(struct counters *counters)
{
    slots_close(counters);
    polled_close(counters);
    *counters = (struct counters){0};
}
