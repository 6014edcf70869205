/* Opens a plan's counters, and changes the plan until the kernel takes it. */
#include <errno.h>

#include "lib/map.h"
#include "measure/counters/polled.h"
#include "measure/counters/refusal.h"

#define ATTACH_ATTEMPTS 8

/* One try at the whole plan. It goes on past a refusal, to learn of the others too. */
struct attempt {
    struct counters *counters;
    struct target *target;
    struct perfrig_error **refusals;     /* for each of the plan's events */
    struct perfrig_error *service_error; /* matters only if nothing else was refused */
    bool plan_changed;
    bool group_failed;
};

static struct perfrig_error *give_up_cgroup(struct attempt *attempt, struct perfrig_error *reason)
{
    struct plan *plan = attempt->counters->plan;

    if (reason->status != PERFRIG_UNAVAILABLE)
        return reason;
    notices_warn(plan->notices,
                 "only the workload's first thread is sampled, though all are counted: this kernel "
                 "cannot read a group in the samples of new threads (Linux 6.12 can), and a cgroup "
                 "could not stand in: %s",
                 reason->cause);
    error_free(reason);
    plan->following = FOLLOW_FIRST_TASKS;
    attempt->plan_changed = attempt->group_failed = true;
    return NULL;
}

static const struct plan_event *event_to_blame(const struct refusal *refusal)
{
    if (refusal->member->event->job)
        return refusal->member->event;
    VEC_FOREACH (member, &refusal->group->members)
        if (member->event->job)
            return member->event;
    return NULL;
}

static struct perfrig_error *note_refusal(struct attempt *attempt, const struct refusal *refusal)
{
    attempt->group_failed = true;
    if (refusal_work_around(refusal)) {
        attempt->plan_changed = true;
        return NULL;
    }

    struct perfrig_error *reason = refusal_explain(refusal);
    if (reason->status != PERFRIG_UNAVAILABLE || refusal->code == EMFILE || refusal->code == ENFILE)
        return reason;
    if (refusal->place.is_cgroup && attempt->target->own_cgroup)
        return give_up_cgroup(attempt, reason);

    const struct plan_event *event = event_to_blame(refusal);
    struct perfrig_error **kept =
        event ? &attempt->refusals[event->index] : &attempt->service_error;
    *kept = error_worst(*kept, reason);
    return NULL;
}

static void close_slot(struct slot *slot)
{
    /* Members first: a leader that goes first turns each of them into a group of its own. */
    for (size_t i = slot->group->members.count; i > 0; i--)
        close_fd(&slot->fds[i - 1]);
}

static struct perfrig_error *add_tallies(struct counters *counters, struct slot *slot)
{
    VEC_FOREACH (member, &slot->group->members) {
        struct counter_totals *tally = &slot->tallies[member - slot->group->members.items];

        *tally = (struct counter_totals){.event = member->event,
                                         .source = member->source,
                                         .cpu = slot->cpu,
                                         .tid = slot->is_own_share ? slot->tid : 0,
                                         .follows_task = slot->group->reach != REACH_CPUS};
        if ((slot->group->roles & ROLE_COUNT) && member->event->job)
            TRY_ALLOC(VEC_PUSH(counters->arena, &counters->tallies, tally));
    }
    return NULL;
}

static struct perfrig_error *open_slot(struct attempt *attempt, struct slot wanted)
{
    struct counters *counters = attempt->counters;
    const struct plan_group *group = wanted.group;
    size_t count = group->members.count;
    struct slot *slot = arena_copy(counters->arena, &wanted, sizeof(wanted));
    struct perf_place place = {wanted.tid ?: -1, wanted.cpu, -1, group->reach == REACH_CGROUP};

    TRY_ALLOC(slot && (slot->fds = ARENA_ARRAY(counters->arena, int, count)) &&
              (slot->values = ARENA_ARRAY(counters->arena, struct perf_value, count)) &&
              (slot->tallies = ARENA_ARRAY(counters->arena, struct counter_totals, count)));
    for (size_t i = 0; i < count; i++)
        slot->fds[i] = -1;
    TRY_ALLOC(VEC_PUSH(counters->arena, &counters->slots, slot));
    if (place.is_cgroup)
        place.pid = attempt->target->cgroup_fd;

    for (size_t i = 0; i < count; i++, place.group_fd = slot->fds[0]) {
        struct perfrig_attr attr = group->members.items[i].attr;

        if (slot->is_own_share)
            attr.flags &= ~PERFRIG_ATTR_INHERIT;
        if ((slot->fds[i] = perf_open(&attr, place)) >= 0)
            continue;

        struct refusal refusal = {counters->plan, group, &group->members.items[i],
                                  &attr,          place, errno};
        bool cpu_is_gone = errno == ENODEV && slot->cpu >= 0 && cpuset_count(&group->cpus) > 1;
        if (errno != ESRCH && !cpu_is_gone)
            return note_refusal(attempt, &refusal);
        if (cpu_is_gone)
            notices_warn(counters->plan->notices, "CPU %d has gone offline, and is left out",
                         slot->cpu);
        close_slot(slot);
        counters->slots.count--;
        return NULL;
    }
    return add_tallies(counters, slot);
}

static struct perfrig_error *open_on_cpus(struct attempt *attempt, struct slot wanted)
{
    size_t before = attempt->counters->slots.count;

    if (wanted.group->reach == REACH_TASK)
        return open_slot(attempt, wanted);
    CPUSET_FOREACH (cpu, &wanted.group->cpus) {
        wanted.cpu = cpu;
        if (!attempt->group_failed)
            TRY(open_slot(attempt, wanted));
    }
    /* ENODEV is also how a PMU says that it lacks a feature. */
    if (!wanted.tid && !attempt->group_failed && attempt->counters->slots.count == before) {
        const struct plan_member *leader = wanted.group->members.items;

        return note_refusal(attempt, &(struct refusal){attempt->counters->plan,
                                                       wanted.group,
                                                       leader,
                                                       &leader->attr,
                                                       {-1, wanted.cpu, -1, false},
                                                       ENODEV});
    }
    return NULL;
}

static struct perfrig_error *open_group(struct attempt *attempt, const struct plan_group *group)
{
    struct plan *plan = attempt->counters->plan;
    const struct job_run *run = &plan->job->run;
    struct slot wanted = {.group = group, .cpu = -1};

    attempt->group_failed = false;
    if (group->reach == REACH_CGROUP && attempt->target->cgroup_fd < 0) {
        struct perfrig_error *reason = target_enclose(plan, attempt->target);

        if (reason)
            return give_up_cgroup(attempt, reason);
    }
    if (!plan_group_follows_tasks(group))
        return open_on_cpus(attempt, wanted);

    bool has_own_shares = run->per == PER_THREAD && run->target == TARGET_PID &&
                          (group->roles & (ROLE_COUNT | ROLE_CLOCK));
    VEC_FOREACH (tid, &attempt->target->threads) {
        wanted.tid = *tid;
        for (int own = 0; own <= has_own_shares && !attempt->group_failed; own++) {
            wanted.is_own_share = own;
            TRY(open_on_cpus(attempt, wanted));
        }
    }
    return NULL;
}

static bool is_in_pass(const struct counters *counters, size_t pass)
{
    return counters->pass == ALL_PASSES || counters->pass == pass;
}

static struct perfrig_error *open_all(struct attempt *attempt)
{
    struct counters *counters = attempt->counters;

    VEC_FOREACH (group, &counters->plan->groups)
        if (!attempt->plan_changed &&
            (is_in_pass(counters, (*group)->pass) || ((*group)->roles & ROLE_CLOCK)))
            TRY(open_group(attempt, *group));
    VEC_FOREACH (event, &counters->plan->events)
        if (plan_event_is(*event, PERFRIG_EVENT_POLLED) && is_in_pass(counters, (*event)->pass))
            TRY(polled_open(counters, attempt->target, *event,
                            &attempt->refusals[(*event)->index]));
    return NULL;
}

/* Sets *again if the plan has changed. */
static struct perfrig_error *try_plan(struct counters *counters, struct target *target, bool *again)
{
    struct plan *plan = counters->plan;
    struct attempt attempt = {counters, target, NULL, NULL, false, false};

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

/*
 * A thread that starts while we attach may or may not have inherited its parent's events, so
 * attaching is begun again until the list of threads has held still.
 */
static struct perfrig_error *check_attach(struct counters *counters, struct target *target,
                                          int *attempts, bool *again)
{
    TRY(target_list_threads(target, again));
    if (!target->threads.count)
        return error_new(PERFRIG_UNAVAILABLE, "process %d ended before it could be measured",
                         target->pid);
    if (*again && ++*attempts == ATTACH_ATTEMPTS) {
        notices_warn(counters->plan->notices,
                     "process %d kept starting threads while perfrig attached, and those may be "
                     "missing from the counts",
                     target->pid);
        *again = false;
    }
    return NULL;
}

struct perfrig_error *counters_open(struct plan *plan, struct target *target, size_t pass,
                                    struct arena *arena, struct counters *counters)
{
    int attempts = 0;

    for (bool again = true; again;) {
        counters_close(counters);
        *counters = (struct counters){.arena = arena, .plan = plan, .pass = pass};
        TRY(try_plan(counters, target, &again));
        if (!again && plan->job->run.target == TARGET_PID)
            TRY(check_attach(counters, target, &attempts, &again));
    }
    VEC_FOREACH (tally, &counters->tallies) {
        uint64_t period = counter_totals_read_period(&(*tally)->event->resolution.event);

        if (period && (!counters->read_period_ns || period < counters->read_period_ns))
            counters->read_period_ns = period;
    }
    return link_clocks(counters);
}

void counters_close(struct counters *counters)
{
    VEC_FOREACH (slot, &counters->slots)
        close_slot(*slot);
    polled_close(counters);
    *counters = (struct counters){0};
}
