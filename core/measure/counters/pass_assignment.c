#include "measure/counters/pass_assignment.h"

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
        error_free(
            backend_before_open(&member->event->resolution, member->source, place.pid, cpu, &attr));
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
                                      const size_t *passes, bool *fits)
{
    const struct job_group *first = plan->job->groups.items;

    *fits = true;
    VEC_FOREACH (own, &plan->groups) {
        if ((*own)->job != job || !(*own)->uses_counters)
            continue;

        CLEANUP(close_all) fd_list fds = {0};
        int cpu = move_to_one_of(&(*own)->cpus);
        VEC_FOREACH (other, &plan->groups)
            if ((*other)->uses_counters && passes[(*other)->job - first] == passes[job - first] &&
                !strcmp((*other)->instance, (*own)->instance))
                TRY(pin_group(*other, cpu, &fds, fits));
    }
    return NULL;
}

static struct perfrig_error *does_not_fit(const struct plan *plan, const struct job_group *group)
{
    bool has_watchdog = false;

    VEC_FOREACH (event, &plan->events)
        if ((*event)->group == group && plan_event_is_of_cores(*event))
            TRY(machine_watchdog_holds_counter(plan->machine, &has_watchdog));

    struct perfrig_error *error =
        error_new(PERFRIG_UNAVAILABLE,
                  "the PMU cannot count group %s beside those before it, and the job says "
                  "multiplex = forbid%s",
                  group->name, has_watchdog ? "; " WATCHDOG_NOTE : "");

    return error_at(error_remedy(error, "use multiplex = passes, or count fewer events"),
                    group->place);
}

/* A pass of `drill` is left out as a whole, and only after those that decide on it. */
static bool may_share_pass(const struct job *job, const struct job_group *group,
                           const size_t *passes, size_t pass)
{
    const char *under = NULL;

    VEC_FOREACH (other, &job->groups)
        if (other != group && passes[other - job->groups.items] == pass)
            under = other->under;
    return job->run.multiplex != MULTIPLEX_DRILL || !strcmp(under ?: "", group->under ?: "");
}

static struct perfrig_error *assign_group(const struct plan *plan, const struct job_group *group,
                                          size_t *passes, size_t *pass_count)
{
    size_t *pass = &passes[group - plan->job->groups.items];
    bool fits = false;

    /* One that does not even fit alone gets a pass to itself, and the results show how it fared. */
    for (*pass = 0; *pass < *pass_count; ++*pass) {
        if (may_share_pass(plan->job, group, passes, *pass))
            TRY(try_pass(plan, group, passes, &fits));
        if (fits)
            return NULL;
    }
    ++*pass_count;
    return plan->job->run.multiplex == MULTIPLEX_FORBID ? does_not_fit(plan, group) : NULL;
}

static struct perfrig_error *assign_all(struct planner *planner)
{
    const struct plan *plan = planner_plan(planner);
    AUTO_FREE size_t *passes = calloc(plan->job->groups.count + 1, sizeof(*passes));
    size_t pass_count = 1;

    TRY_ALLOC(passes);
    /* All samples come from the first pass. */
    VEC_FOREACH (group, &plan->job->groups)
        passes[group - plan->job->groups.items] = group->sampling ? 0 : UNASSIGNED;
    VEC_FOREACH (group, &plan->job->groups)
        if (!group->sampling)
            TRY(assign_group(plan, group, passes, &pass_count));
    return planner_set_passes(planner, passes);
}

/* Refusals change the groups, so they must all be known before the groups are shared out. */
static struct perfrig_error *learn_refusals(struct planner *planner)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(target_close) struct target target = TARGET_INIT;
    CLEANUP(counters_close) struct counters counters = {0};

    TRY(target_open(planner_plan(planner), getpid(), &target));
    return counters_open(planner, &target, ALL_PASSES, &arena, &counters);
}

struct perfrig_error *passes_check(const struct plan *plan)
{
    const struct job *job = plan->job;

    VEC_FOREACH (group, &job->groups)
        if (job->run.multiplex == MULTIPLEX_DRILL && plan->interval_ns && group->under &&
            !group->sampling)
            return error_at(error_remedy(error_new(PERFRIG_BAD_INPUT,
                                                   "with multiplex = drill the levels need passes "
                                                   "of their own, which cannot share one series "
                                                   "of intervals"),
                                         "use multiplex = scale"),
                            job->run.place);
    return NULL;
}

struct perfrig_error *passes_assign(struct planner *planner)
{
    const struct plan *plan = planner_plan(planner);
    const struct job_run *run = &plan->job->run;
    cpu_set_t usual[CPUSET_LIMIT / CPU_SETSIZE];

    if (run->multiplex == MULTIPLEX_SCALE || sched_getaffinity(0, sizeof(usual), usual))
        return NULL;
    TRY(learn_refusals(planner));

    struct perfrig_error *error = assign_all(planner);
    sched_setaffinity(0, sizeof(usual), usual);
    TRY(error);

    bool can_rerun = plan->job->workloads.count || run->duration_ns;
    if (plan->pass_count > 1 && (plan->interval_ns || !can_rerun))
        return error_at(
            error_remedy(error_new(PERFRIG_BAD_INPUT, "the events need %zu passes, %s",
                                   plan->pass_count,
                                   can_rerun ? "which cannot share one series of intervals"
                                             : "but the first would never end"),
                         "use multiplex = scale"),
            run->place);
    return NULL;
}
