#include "measure/counters/passes.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>

#include "measure/counters/counters.h"

#define UNASSIGNED SIZE_MAX

typedef VEC(int) fd_list;

static void close_all(fd_list *fds)
{
    while (fds->count)
        close_fd(&fds->items[--fds->count]);
    VEC_FREE(fds);
}

/* Pins the group on one CPU: the kernel then either runs it or says at once that it cannot. */
static struct perfrig_error *pin_group(const struct plan_group *group, int cpu, fd_list *fds,
                                       bool *fits)
{
    struct perf_place place = {plan_group_follows_tasks(group) ? 0 : -1, cpu, -1, false};
    struct perf_reading reading = {0};
    struct perf_value value;

    VEC_FOREACH (member, &group->members) {
        struct perfrig_attr attr = member->attr;

        attr.flags &= ~(PERFRIG_ATTR_INHERIT | PERFRIG_ATTR_ENABLE_ON_EXEC);
        attr.flags |= place.group_fd < 0 ? PERFRIG_ATTR_PINNED : 0;
        TRY_ALLOC(VEC_PUSH(NULL, fds, -1));
        if ((fds->items[fds->count - 1] = perf_open(&attr, place)) < 0)
            return NULL; /* the run itself will say why */
        if (place.group_fd < 0)
            place.group_fd = fds->items[fds->count - 1];
    }
    if (!ioctl(place.group_fd, PERF_EVENT_IOC_ENABLE, 0) &&
        !perf_read(place.group_fd, group->members.items[0].attr.read_format, &value, 1, &reading))
        *fits &= reading.count > 0;
    return NULL;
}

/* Our own task stands in for the target, so it must be on a CPU that the PMU serves. */
static int move_to_one_of(const struct cpuset *cpus)
{
    CPUSET_FOREACH (cpu, cpus) {
        cpu_set_t one[CPUSET_LIMIT / CPU_SETSIZE] = {0};

        CPU_SET_S((size_t)cpu, sizeof(one), one);
        if (!sched_setaffinity(0, sizeof(one), one))
            return cpu;
    }
    return cpuset_next(cpus, -1);
}

/* Whether a job's group fits beside those that are in the pass already. */
static struct perfrig_error *try_pass(const struct plan *plan, const struct job_group *job,
                                      size_t pass, bool *fits)
{
    *fits = true;
    VEC_FOREACH (own, &plan->groups) {
        if ((*own)->job != job || !(*own)->uses_counters)
            continue;

        CLEANUP(close_all) fd_list fds = {0};
        int cpu = move_to_one_of(&(*own)->cpus);
        VEC_FOREACH (other, &plan->groups)
            if (((*other)->job == job || (*other)->pass == pass) && (*other)->uses_counters &&
                !strcmp((*other)->instance, (*own)->instance))
                TRY(pin_group(*other, cpu, &fds, fits));
    }
    return NULL;
}

static struct perfrig_error *does_not_fit(const struct job_group *group)
{
    struct perfrig_error *error =
        error_new(PERFRIG_UNAVAILABLE,
                  "the PMU cannot count group %s beside those before it, and the job says "
                  "multiplex = forbid",
                  group->name);

    return error_at(error_remedy(error, "use multiplex = passes, or count fewer events"),
                    group->place);
}

static struct perfrig_error *assign_group(struct plan *plan, const struct job_group *group,
                                          size_t *pass_count)
{
    bool fits = group->sampling; /* all samples come from the first pass */
    size_t pass = 0;

    for (; !fits && pass <= *pass_count; pass += !fits)
        TRY(try_pass(plan, group, pass, &fits));
    if (pass && plan->job->run.multiplex == MULTIPLEX_FORBID)
        return does_not_fit(group);
    /* One that does not even fit alone gets a pass to itself, and the results show how it fared. */
    pass = MIN(pass, *pass_count);
    *pass_count = MAX(*pass_count, pass + 1);

    VEC_FOREACH (each, &plan->groups)
        if ((*each)->job == group)
            (*each)->pass = pass;
    VEC_FOREACH (event, &plan->events)
        if ((*event)->group == group)
            (*event)->pass = pass;
    return NULL;
}

static struct perfrig_error *assign_all(struct plan *plan, size_t *pass_count)
{
    VEC_FOREACH (group, &plan->groups)
        if ((*group)->job)
            (*group)->pass = UNASSIGNED;
    for (int samples = 1; samples >= 0; samples--)
        VEC_FOREACH (group, &plan->job->groups)
            if ((group->sampling != NULL) == samples)
                TRY(assign_group(plan, group, pass_count));
    return NULL;
}

/* Refusals change the groups, so they must all be known before the groups are shared out. */
static struct perfrig_error *settle_plan(struct plan *plan)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(target_close) struct target target = TARGET_INIT;
    CLEANUP(counters_close) struct counters counters = {0};

    TRY(target_open(plan, getpid(), &target));
    return counters_open(plan, &target, ALL_PASSES, &arena, &counters);
}

struct perfrig_error *passes_assign(struct plan *plan, size_t *pass_count)
{
    const struct job_run *run = &plan->job->run;
    cpu_set_t usual[CPUSET_LIMIT / CPU_SETSIZE];

    *pass_count = 1;
    if (run->multiplex == MULTIPLEX_SCALE || sched_getaffinity(0, sizeof(usual), usual))
        return NULL;
    TRY(settle_plan(plan));

    struct perfrig_error *error = assign_all(plan, pass_count);
    sched_setaffinity(0, sizeof(usual), usual);
    TRY(error);

    bool can_rerun = plan->job->workloads.count || run->duration_ns;
    if (*pass_count > 1 && (plan->interval_ns || !can_rerun))
        return error_at(
            error_remedy(error_new(PERFRIG_BAD_INPUT, "the events need %zu passes, %s", *pass_count,
                                   can_rerun ? "which cannot share one series of intervals"
                                             : "but the first would never end"),
                         "use multiplex = scale"),
            run->place);
    return NULL;
}
