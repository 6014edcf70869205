#include <errno.h>
#include <string.h>

#include "plan/steps.h"

#define MODE_MODIFIERS (SPEC_USER | SPEC_KERNEL | SPEC_HYPERVISOR)
#define FILTER_MODIFIERS (MODE_MODIFIERS | SPEC_NOT_IDLE | SPEC_GUEST | SPEC_HOST)

struct perfrig_error *fit_allows(struct planner *planner, enum machine_access access, bool *allowed)
{
    if (!(planner->asked_access >> access & 1)) {
        TRY(machine_allows(planner->plan.machine, access, allowed));
        planner->asked_access |= 1U << access;
        planner->allowed_access |= (unsigned)*allowed << access;
    }
    *allowed = planner->allowed_access >> access & 1;
    return NULL;
}

/* Naming one of a set of modes excludes those of the set that are not named. */
static uint64_t exclusions(unsigned modifiers)
{
    static const struct {
        unsigned modifier, set;
        uint64_t exclusion;
    } modes[] = {
        {SPEC_USER, MODE_MODIFIERS, PERFRIG_ATTR_EXCLUDE_USER},
        {SPEC_KERNEL, MODE_MODIFIERS, PERFRIG_ATTR_EXCLUDE_KERNEL},
        {SPEC_HYPERVISOR, MODE_MODIFIERS, PERFRIG_ATTR_EXCLUDE_HV},
        {SPEC_GUEST, SPEC_GUEST | SPEC_HOST, PERFRIG_ATTR_EXCLUDE_GUEST},
        {SPEC_HOST, SPEC_GUEST | SPEC_HOST, PERFRIG_ATTR_EXCLUDE_HOST},
    };
    uint64_t flags = modifiers & SPEC_NOT_IDLE ? PERFRIG_ATTR_EXCLUDE_IDLE : 0;

    for (size_t i = 0; i < ARRAY_LENGTH(modes); i++)
        if ((modifiers & modes[i].set) && !(modifiers & modes[i].modifier))
            flags |= modes[i].exclusion;
    return flags;
}

static const char *without_modifiers(struct planner *planner, const struct spec *spec)
{
    return spec->pmu ? arena_printf(&planner->arena, "%s/%s/", spec->pmu, spec->body) : spec->body;
}

/* The modifier S says how a group samples, not what an event counts. */
static const char *without_group_sampling(struct planner *planner, const struct spec *spec)
{
    if (!(spec->modifiers & SPEC_SAMPLE_READ))
        return spec->text;

    char *text = arena_strdup(&planner->arena, spec->text);
    char *letter = text ? strrchr(text, 'S') : NULL;
    if (letter) {
        letter -= letter[-1] == ':' && !letter[1];
        memmove(letter, strchr(letter, 'S') + 1, strlen(strchr(letter, 'S')));
    }
    return text;
}

/* A mistake in the job, unless the job has said what to do without this event. */
static enum perfrig_status impossible(const struct plan_event *event)
{
    bool is_last = event->job && event->alternative + 1 == event->job->alternatives.count;

    return is_last && event->job->required ? PERFRIG_BAD_INPUT : PERFRIG_UNAVAILABLE;
}

static struct perfrig_error *apply_modifiers(struct planner *planner, struct plan_event *event)
{
    bool can_filter = plan_event_is(event, PERFRIG_EVENT_PERF) &&
                      !plan_event_has(event, PERFRIG_EVENT_NO_EXCLUDE);
    bool ignores_modes = plan_event_has(event, PERFRIG_EVENT_COUNTS_ALL_MODES) &&
                         (event->spec.modifiers & MODE_MODIFIERS) && !plan_event_samples(event);

    event->attr_flags = can_filter ? exclusions(event->spec.modifiers) : 0;
    if ((planner->plan.lacks & LACKS_GUEST_MODE) && can_filter && plan_event_is_of_cores(event) &&
        !(event->spec.modifiers & SPEC_GUEST))
        event->attr_flags |= PERFRIG_ATTR_EXCLUDE_GUEST;
    if (!(event->spec.modifiers & FILTER_MODIFIERS) || (can_filter && !ignores_modes))
        return NULL;

    /* In a group the modifier is probably the group's, and meant for the other events. */
    if (!can_filter && event->group->events.count == 1)
        return error_remedy(error_new(impossible(event), "it cannot tell one mode from another"),
                            "leave out the modifier");
    TRY_ALLOC(event->measured = without_modifiers(planner, &event->spec));
    notices_warn(planner->plan.notices, "%s counts in all modes, whatever its modifiers say",
                 event->measured);
    return NULL;
}

static struct perfrig_error *narrow_to_user_mode(struct planner *planner, struct plan_event *event)
{
    const struct spec *spec = &event->spec;

    if ((spec->modifiers & MODE_MODIFIERS) ||
        plan_event_has(event, PERFRIG_EVENT_NO_EXCLUDE | PERFRIG_EVENT_KERNEL_ONLY))
        return machine_explain_denial(planner->plan.machine, ACCESS_KERNEL_MODE, 0, EACCES);

    event->attr_flags |= exclusions(SPEC_USER);
    if (plan_event_takes_waits(event) && plan_event_samples(event))
        notices_warn(
            planner->plan.notices,
            "waits have no stacks or reasons, since this user may not sample in the kernel; "
            "allow it with: sudo sysctl kernel.perf_event_paranoid=1");
    if (plan_event_takes_waits(event) ||
        (plan_event_has(event, PERFRIG_EVENT_COUNTS_ALL_MODES) && !plan_event_samples(event)))
        return NULL;

    event->is_narrowed = true;
    TRY_ALLOC(event->measured = plan_event_narrowed(event, &planner->arena));
    return NULL;
}

static struct perfrig_error *fit_permissions(struct planner *planner, struct plan_event *event)
{
    bool allowed;

    if (event->is_machine_wide || !plan_targets_tasks(&planner->plan)) {
        TRY(fit_allows(planner, ACCESS_CPU_WIDE, &allowed));
        return allowed ? NULL
                       : machine_explain_denial(planner->plan.machine, ACCESS_CPU_WIDE, 0, EACCES);
    }
    if (event->attr_flags & PERFRIG_ATTR_EXCLUDE_KERNEL)
        return NULL;
    TRY(fit_allows(planner, ACCESS_KERNEL_MODE, &allowed));
    return allowed && !(planner->plan.lacks & LACKS_KERNEL_MODE)
               ? NULL
               : narrow_to_user_mode(planner, event);
}

static struct perfrig_error *fit_sampling(const struct plan_event *event)
{
    bool is_perf = plan_event_is(event, PERFRIG_EVENT_PERF);

    if (plan_event_samples(event) && (!is_perf || plan_event_has(event, PERFRIG_EVENT_NO_SAMPLING)))
        return error_remedy(error_new(impossible(event), "its PMU cannot take samples"),
                            "put an event that can first in the group, and sample by that leader");
    if (event->group->sampling && !is_perf)
        return error_remedy(error_new(impossible(event), "samples cannot carry its readings"),
                            "move it to a group that only counts");
    return NULL;
}

static struct perfrig_error *fit_wrapped(const struct job_run *run)
{
    const struct {
        bool is_set;
        const char *key;
    } keys[] = {
        {run->target != TARGET_WORKLOAD, "target"},
        {run->delay_ns, "delay"},
        {run->duration_ns, "duration"},
        {run->interval_ns, "interval"},
        {run->control, "control"},
        {run->cpus, "cpus"},
        {run->per != PER_TOTAL, "per"},
    };

    if (run->target == TARGET_CALLER)
        return error_remedy(
            error_new(PERFRIG_UNAVAILABLE, "it measures a whole command, and no part of one"),
            "run the program under `perfrig run`");
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (keys[i].is_set)
            return error_remedy(error_new(PERFRIG_BAD_INPUT,
                                          "it measures a workload from start to end, and cannot "
                                          "honour `%s`",
                                          keys[i].key),
                                "give the job a workload and leave that key out");
    return NULL;
}

/* A wait is known only if its start and its end are both seen. */
static struct perfrig_error *fit_waits(struct planner *planner, const struct plan_event *event)
{
    const struct job_run *run = &planner->plan.job->run;
    bool has_dumps = planner->needs & PERFRIG_NEED_SNAPSHOTS;

    VEC_FOREACH (group, &planner->plan.job->groups)
        has_dumps |= group->sampling && group->sampling->overwrite;
    if (run->target == TARGET_CALLER)
        return error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                      "it is worked out from records, and no counter holds it"),
                            "subtract task-clock from the time that has passed, or run a job");
    if (has_dumps || run->control || run->cpus || run->target == TARGET_CGROUP)
        return error_remedy(error_new(impossible(event),
                                      "it must see every switch of its threads, and cannot %s",
                                      has_dumps      ? "in a flight recorder or a live view"
                                      : run->control ? "with `control`"
                                      : run->cpus    ? "with `cpus`"
                                                     : "in a cgroup"),
                            "measure a command or a process, all the time");
    planner->needs |= PERFRIG_NEED_RECORDS | PERFRIG_NEED_TIME_ORDER;
    return NULL;
}

static bool is_machine_wide(const struct plan *plan, const struct plan_event *event)
{
    if (plan->job->run.target == TARGET_SYSTEM || plan_event_is(event, PERFRIG_EVENT_WRAPPED))
        return false;
    if (plan_event_is(event, PERFRIG_EVENT_POLLED))
        return !plan_event_polls_tasks(event);
    /* The kernel would add up a gauge over the tasks that inherit it. */
    return plan_event_has(event,
                          PERFRIG_EVENT_NO_TASK | PERFRIG_EVENT_GAUGE | PERFRIG_EVENT_PER_SOCKET);
}

static struct perfrig_error *fit_cpus(const struct plan *plan, const struct plan_event *event)
{
    VEC_FOREACH (source, &event->resolution.sources) {
        struct cpuset cpus;
        bool per_socket;

        TRY(plan_source_cpus(plan, event, source, &cpus, &per_socket));
        if (cpuset_count(&cpus))
            return NULL;
    }
    return error_new(PERFRIG_UNAVAILABLE, "none of the CPUs being measured has this counter");
}

struct perfrig_error *fit_event(struct planner *planner, struct plan_event *event)
{
    TRY_ALLOC(event->measured = without_group_sampling(planner, &event->spec));
    event->is_narrowed = false;
    event->is_machine_wide = is_machine_wide(&planner->plan, event);
    TRY(fit_sampling(event));
    TRY(apply_modifiers(planner, event));
    if (plan_event_is(event, PERFRIG_EVENT_WRAPPED))
        return fit_wrapped(&planner->plan.job->run);
    TRY(fit_cpus(&planner->plan, event));
    if (plan_event_takes_waits(event))
        TRY(fit_waits(planner, event));

    if (plan_event_is(event, PERFRIG_EVENT_POLLED)) {
        if (plan_event_polls_tasks(event) && !plan_targets_tasks(&planner->plan))
            return error_new(PERFRIG_UNAVAILABLE,
                             "it counts for a process, and the target is none");
        return NULL;
    }
    if (plan_event_has(event, PERFRIG_EVENT_KERNEL_ONLY) &&
        (event->attr_flags & PERFRIG_ATTR_EXCLUDE_KERNEL))
        return error_remedy(error_new(PERFRIG_UNAVAILABLE, "it happens only in kernel mode"),
                            "leave out the modifier");
    return fit_permissions(planner, event);
}
