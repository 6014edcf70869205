#include "measure/counters/open_groups.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "measure/counters/refusal.h"

#define RETRIES 2

struct perfrig_error *attempt_refuse(struct attempt *attempt, struct plan_refusal refusal)
{
    if (refusal.reason && refusal.reason->status != PERFRIG_UNAVAILABLE)
        return refusal.reason;
    attempt->group_failed = true;
    attempt->has_lack |= refusal.lack != 0;
    if (VEC_PUSH(attempt->counters->arena, &attempt->refusals, refusal))
        return NULL;
    error_free(refusal.reason);
    return error_no_memory();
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
    struct plan_refusal report = {.event = event_to_blame(refusal)};

    if (refusal->code == EMFILE || refusal->code == ENFILE)
        return refusal_explain(refusal);
    report.lack = refusal_find_lack(refusal, &report.event);
    if (!report.lack) {
        if (report.event == refusal->member->event && refusal_is_absence(refusal))
            report.absent = refusal->member->source;
        report.reason = refusal_explain(refusal);
        report.lack = refusal->place.is_cgroup && attempt->target->own_cgroup ? LACKS_CGROUP : 0;
    }
    return attempt_refuse(attempt, report);
}

static struct perfrig_place place_of(const struct open_group *opened,
                                     const struct plan_member *member)
{
    return (struct perfrig_place){member->source->cookie, opened->tid ?: -1, opened->cpu, -1, 0};
}

static void close_group(struct open_group *opened)
{
    /* Members first: a leader that goes first turns each of them into a group of its own. */
    for (size_t i = opened->group->members.count; i-- > 0;) {
        const struct plan_member *member = &opened->group->members.items[i];
        const struct backend *hooks = backend_hooks(&member->event->resolution);
        struct perfrig_place place = place_of(opened, member);
        bool was_open = opened->fds[i] >= 0;

        close_fd(&opened->fds[i]);
        if (was_open && hooks->calls.after_close)
            hooks->calls.after_close(hooks->self, &place);
    }
}

static struct perfrig_error *set_filter(const struct plan_event *event, int fd)
{
    if (!event->spec.filter || !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->spec.filter))
        return NULL;
    if (errno == ENOMEM)
        return error_no_memory();
    return error_at(
        error_remedy(error_new(PERFRIG_BAD_INPUT, "the kernel does not take the filter '%s' for %s",
                               event->spec.filter, event->measured),
                     "a filter compares a tracepoint's fields, which are listed in "
                     "/sys/kernel/tracing/events/SYSTEM/NAME/format"),
        event->job ? event->job->place : event->group->place);
}

/* An error is the backend's, or the job's. Where the kernel refuses, the descriptor stays -1 and
 * errno is set. */
static struct perfrig_error *open_member(struct open_group *opened, size_t index,
                                         struct perfrig_attr *attr, struct perf_place where)
{
    const struct plan_member *member = &opened->group->members.items[index];
    const struct backend *hooks = backend_hooks(&member->event->resolution);
    struct perfrig_place place = place_of(opened, member);

    TRY(backend_before_open(&member->event->resolution, member->source, place.pid, place.cpu,
                            attr));
    if ((opened->fds[index] = perf_open(attr, where)) < 0)
        return NULL;

    struct perfrig_error *error = set_filter(member->event, opened->fds[index]);
    if (!error && hooks->calls.after_open)
        error = hooks->calls.after_open(hooks->self, &place, opened->fds[index]);
    if (error)
        close_fd(&opened->fds[index]);
    return error;
}

static struct perfrig_error *keep_attr(struct arena *arena, struct open_group *opened, size_t index,
                                       const struct perfrig_attr *attr)
{
    if (!plan_event_has(opened->group->members.items[index].event, PERFRIG_EVENT_HOOKED))
        return NULL;
    TRY_ALLOC(opened->attrs || (opened->attrs = ARENA_ARRAY(arena, struct perfrig_attr,
                                                            opened->group->members.count)));
    opened->attrs[index] = *attr;
    return NULL;
}

static struct perfrig_error *add_group(struct attempt *attempt, struct open_group wanted,
                                       int tries_left)
{
    struct counters *counters = attempt->counters;
    const struct plan_group *group = wanted.group;
    size_t count = group->members.count;
    struct open_group *opened = arena_copy(counters->arena, &wanted, sizeof(wanted));
    struct perf_place place = {wanted.tid ?: -1, wanted.cpu, -1, group->reach == REACH_CGROUP};

    TRY_ALLOC(opened && (opened->fds = ARENA_ARRAY(counters->arena, int, count)) &&
              (opened->values = ARENA_ARRAY(counters->arena, struct perf_value, count)) &&
              (opened->totals = ARENA_ARRAY(counters->arena, struct counter_totals, count)));
    for (size_t i = 0; i < count; i++)
        opened->fds[i] = -1;
    TRY_ALLOC(VEC_PUSH(counters->arena, &counters->groups, opened));
    if (place.is_cgroup)
        place.pid = attempt->target->cgroup_fd;

    for (size_t i = 0; i < count; i++, place.group_fd = opened->fds[0]) {
        struct perfrig_attr attr = group->members.items[i].attr;

        if (opened->is_own_share)
            attr.flags &= ~PERFRIG_ATTR_INHERIT;

        struct perfrig_error *error = open_member(opened, i, &attr, place);
        struct refusal refusal = {counters->plan, group, &group->members.items[i],
                                  &attr,          place, errno};
        if (error)
            return attempt_refuse(
                attempt, (struct plan_refusal){.event = event_to_blame(&refusal), .reason = error});
        if (opened->fds[i] >= 0) {
            TRY(keep_attr(counters->arena, opened, i, &attr));
            continue;
        }

        bool cpu_is_gone =
            errno == ENODEV && !opened->tid && opened->cpu >= 0 && cpuset_count(&group->cpus) > 1;
        bool may_be_race = (errno == EINVAL || errno == ENODEV) && i && opened->tid && tries_left;
        if (errno != ESRCH && !cpu_is_gone && !may_be_race)
            return note_refusal(attempt, &refusal);
        if (cpu_is_gone)
            notices_warn(counters->plan->notices, "CPU %d has gone offline, and is left out",
                         opened->cpu);
        close_group(opened);
        counters->groups.count--;
        if (!may_be_race)
            return NULL;

        /*
         * The thread may have ended since the leader was opened. Or the kernel has swapped the
         * half-made group with a new thread's copy, which it cannot if the task also has an event
         * that is not inherited.
         */
        int anchor = perf_open_dummy(PERFRIG_ATTR_DISABLED, opened->tid, -1);
        error = add_group(attempt, wanted, tries_left - 1);
        close_fd(&anchor);
        return error;
    }
    return NULL;
}

static struct perfrig_error *open_on_cpus(struct attempt *attempt, struct open_group wanted)
{
    size_t before = attempt->counters->groups.count;

    if (wanted.group->reach == REACH_TASK)
        return add_group(attempt, wanted, RETRIES);
    CPUSET_FOREACH (cpu, &wanted.group->cpus) {
        wanted.cpu = cpu;
        if (!attempt->group_failed)
            TRY(add_group(attempt, wanted, RETRIES));
    }
    /* ENODEV is also how a PMU says that it lacks a feature. */
    if (!wanted.tid && !attempt->group_failed && attempt->counters->groups.count == before) {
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

static struct perfrig_error *open_groups(struct attempt *attempt, struct open_group wanted)
{
    const struct counters *counters = attempt->counters;

    VEC_FOREACH (item, &counters->plan->groups) {
        const struct plan_group *group = wanted.group = *item;

        if (attempt->has_lack || plan_group_follows_tasks(group) != (wanted.tid != 0) ||
            !(counters_has_pass(counters, group->pass) || (group->roles & ROLE_CLOCK)) ||
            (wanted.is_own_share && !(group->roles & (ROLE_COUNT | ROLE_CLOCK))))
            continue;
        attempt->group_failed = false;
        if (group->reach == REACH_CGROUP && attempt->target->cgroup_fd < 0) {
            struct perfrig_error *reason = target_enclose(counters->plan->machine, attempt->target);

            if (reason)
                return attempt_refuse(
                    attempt, (struct plan_refusal){.lack = LACKS_CGROUP, .reason = reason});
        }
        TRY(open_on_cpus(attempt, wanted));
    }
    return NULL;
}

struct perfrig_error *open_groups_add_on_cpus(struct attempt *attempt)
{
    return open_groups(attempt, (struct open_group){.cpu = -1});
}

struct perfrig_error *open_groups_add_on_thread(struct attempt *attempt, int tid, bool is_own_share)
{
    return open_groups(attempt,
                       (struct open_group){.tid = tid, .cpu = -1, .is_own_share = is_own_share});
}

void open_groups_close_on_thread(struct counters *counters, int tid)
{
    size_t kept = 0;

    VEC_FOREACH (opened, &counters->groups) {
        if ((*opened)->tid && (tid == ALL_THREADS || (*opened)->tid == tid))
            close_group(*opened);
        else
            counters->groups.items[kept++] = *opened;
    }
    counters->groups.count = kept;
}

void open_groups_close(struct counters *counters)
{
    VEC_FOREACH (opened, &counters->groups)
        close_group(*opened);
}
