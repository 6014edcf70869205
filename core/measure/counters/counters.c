/* Switches and reads open counters. */
#include "measure/counters/counters.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "lib/clock.h"
#include "lib/file.h"

#define FIRST_SWITCH_AGAIN_NS NS_PER_MS
#define LAST_SWITCH_AGAIN_NS (256 * NS_PER_MS)

/*
 * Members are opened enabled and follow their leader. The group flag would turn them off one by
 * one, after which those of another PMU do not reliably come back.
 */
static struct perfrig_error *tell_kernel(const struct open_group *opened)
{
    if (ioctl(opened->fds[0], opened->is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot %s a counter",
                           opened->is_on ? "start" : "stop");
    return NULL;
}

static struct perfrig_error *switch_group(struct counters *counters, struct open_group *opened,
                                          bool on)
{
    if (opened->is_on == on)
        return NULL;
    opened->is_on = on;
    if (opened->tid && (opened->group->members.items[0].attr.flags & PERFRIG_ATTR_INHERIT)) {
        opened->needs_switch_again = true;
        counters->switch_gap_ns = FIRST_SWITCH_AGAIN_NS;
        counters->switch_again_ns = clock_now_ns() + counters->switch_gap_ns;
    }
    return tell_kernel(opened);
}

struct perfrig_error *counters_switch_again(struct counters *counters)
{
    VEC_FOREACH (opened, &counters->groups)
        if ((*opened)->needs_switch_again)
            TRY(tell_kernel(*opened));
    counters->switch_gap_ns *= 4;
    counters->switch_again_ns = counters->switch_gap_ns <= LAST_SWITCH_AGAIN_NS
                                    ? clock_now_ns() + counters->switch_gap_ns
                                    : 0;
    return NULL;
}

struct perfrig_error *counters_prepare(struct counters *counters)
{
    VEC_FOREACH (opened, &counters->groups) {
        (*opened)->is_on = open_group_starts_on_exec(*opened);
        (*opened)->read_at_ns = clock_now_ns();
        if ((*opened)->group->roles & ROLE_SIDE_BAND)
            TRY(switch_group(counters, *opened, true));
    }
    return NULL;
}

bool counters_follow_exec(const struct counters *counters)
{
    VEC_FOREACH (opened, &counters->groups)
        if (((*opened)->group->roles & ROLE_COUNT) && !open_group_starts_on_exec(*opened))
            return false;
    return !counters->polled.counters.count;
}

/* The clock comes last, so it starts last and stops first, and never shows a wait that was not. */
struct perfrig_error *counters_switch(struct counters *counters, bool on)
{
    size_t count = counters->groups.count;

    if (counters->is_on == on)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        struct open_group *opened = counters->groups.items[on ? i : count - 1 - i];

        if (!(opened->group->roles & ROLE_SIDE_BAND))
            TRY(switch_group(counters, opened, on && !opened->is_held));
    }
    counters->is_on = on;
    return polled_read(&counters->polled, !on);
}

struct perfrig_error *counters_hold(struct counters *counters, const struct job_sampling *sampling,
                                    bool held)
{
    VEC_FOREACH (item, &counters->groups) {
        struct open_group *opened = *item;

        if ((opened->group->roles & ROLE_SAMPLE) && opened->group->job->sampling == sampling) {
            opened->is_held = held;
            TRY(switch_group(counters, opened, counters->is_on && !held));
        }
    }
    return NULL;
}

static int read_values(struct open_group *opened, struct perf_reading *reading)
{
    const struct plan_member *members = opened->group->members.items;
    size_t count = opened->group->members.count;
    int code =
        perf_read(opened->fds[0], members[0].attr.read_format, opened->values, count, reading);

    /* A CPU that goes offline breaks its groups up, but each event keeps its count. */
    for (size_t i = reading->count; !code && i > 0 && i < count; i++) {
        struct perf_reading own;

        code = perf_read(opened->fds[i], members[i].attr.read_format, &opened->values[i], 1, &own);
    }
    return code;
}

/*
 * The time since the last read in which the group should have counted but had no counters. For a
 * task's event on one CPU, the kernel's own figure would include the time spent on other CPUs.
 */
static uint64_t time_waited(struct open_group *opened, const struct perf_reading *now,
                            uint64_t ran_ns)
{
    if (!opened->group->uses_counters)
        return 0;

    uint64_t wanted_ns = opened->clock ? opened->clock->reading.running_ns : now->enabled_ns;
    uint64_t known_ns = now->running_ns + opened->waited_ns;
    uint64_t waited_ns = wanted_ns > known_ns ? wanted_ns - known_ns : 0;

    /* Two events' times differ by this much when neither has waited. */
    if (opened->clock && waited_ns < ran_ns / 1000)
        return 0;
    opened->waited_ns += waited_ns;
    return waited_ns;
}

/* The kernel's clock for a cgroup can jump, but one CPU cannot count for longer than has passed. */
static void check_cgroup_time(struct open_group *opened, uint64_t elapsed_ns, uint64_t *ran_ns)
{
    if (*ran_ns > 2 * elapsed_ns + NS_PER_S) {
        opened->has_false_times = true;
        *ran_ns = elapsed_ns;
    }
    for (size_t i = 0;
         opened->has_false_times && opened->waited_ns && i < opened->group->members.count; i++)
        opened->totals[i].failure =
            "it was multiplexed, and the kernel's times for the cgroup are false";
}

static struct perfrig_error *read_group(struct open_group *opened)
{
    struct perf_reading now = {0};
    int code = read_values(opened, &now);
    uint64_t read_at_ns = clock_now_ns();

    if (code)
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot read %s",
                           opened->group->members.items[0].event->name);
    if (!now.count) {
        for (size_t i = 0; i < opened->group->members.count; i++)
            opened->totals[i].failure = count_pushed_out;
        return NULL;
    }

    /* A task that is just ending can be missed by one read, and seen again by the next. */
    if (now.running_ns < opened->reading.running_ns)
        return NULL;
    uint64_t ran_ns = now.running_ns - opened->reading.running_ns;
    uint64_t waited_ns = time_waited(opened, &now, ran_ns);
    if (opened->group->reach == REACH_CGROUP)
        check_cgroup_time(opened, read_at_ns - opened->read_at_ns, &ran_ns);
    for (size_t i = 0; i < opened->group->members.count; i++) {
        counter_totals_add(&opened->totals[i], opened->values[i].raw,
                           MAX(ran_ns, read_at_ns - opened->read_at_ns));
        counter_totals_add_time(&opened->totals[i], ran_ns + waited_ns, ran_ns);
    }
    opened->reading = now;
    opened->read_at_ns = read_at_ns;
    return NULL;
}

struct perfrig_error *counters_read(struct counters *counters)
{
    for (size_t i = counters->groups.count; i > 0; i--)
        TRY(read_group(counters->groups.items[i - 1]));
    return counters->is_on ? polled_read(&counters->polled, true) : NULL;
}

/* The machine remembers the list that the plan was made for, so this reads it anew. */
static bool has_new_cpu(const struct plan *plan)
{
    LOCAL_BUFFER(text);
    struct cpuset now = {0};

    if (!file_read("/sys/devices/system/cpu/online", SIZE_MAX, &text))
        error_free(cpuset_parse(strsep(&(char *){text.data}, "\n") ?: "", &now));
    CPUSET_FOREACH (cpu, &now)
        if (!cpuset_has(&plan->cpus, cpu) &&
            (!plan->job->run.cpus || cpuset_has(plan->job->run.cpus, cpu)))
            return true;
    return false;
}

void counters_end_interval(struct counters *counters)
{
    bool is_on_cpus = false;

    VEC_FOREACH (totals, &counters->totals) {
        counter_totals_end_interval(*totals);
        is_on_cpus |= (*totals)->cpu >= 0;
    }
    counters->has_new_cpu |= is_on_cpus && has_new_cpu(counters->plan);
}
