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
static struct perfrig_error *tell_kernel(const struct slot *slot)
{
    if (ioctl(slot->fds[0], slot->is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot %s a counter",
                           slot->is_on ? "start" : "stop");
    return NULL;
}

static struct perfrig_error *switch_slot(struct counters *counters, struct slot *slot, bool on)
{
    if (slot->is_on == on)
        return NULL;
    slot->is_on = on;
    if (slot->tid && (slot->group->members.items[0].attr.flags & PERFRIG_ATTR_INHERIT)) {
        slot->needs_switch_again = true;
        counters->switch_gap_ns = FIRST_SWITCH_AGAIN_NS;
        counters->switch_again_ns = clock_now_ns() + counters->switch_gap_ns;
    }
    return tell_kernel(slot);
}

struct perfrig_error *counters_switch_again(struct counters *counters)
{
    VEC_FOREACH (slot, &counters->slots)
        if ((*slot)->needs_switch_again)
            TRY(tell_kernel(*slot));
    counters->switch_gap_ns *= 4;
    counters->switch_again_ns = counters->switch_gap_ns <= LAST_SWITCH_AGAIN_NS
                                    ? clock_now_ns() + counters->switch_gap_ns
                                    : 0;
    return NULL;
}

struct perfrig_error *counters_prepare(struct counters *counters)
{
    VEC_FOREACH (slot, &counters->slots) {
        (*slot)->is_on = slot_starts_on_exec(*slot);
        (*slot)->read_at_ns = clock_now_ns();
        if ((*slot)->group->roles & ROLE_SIDE_BAND)
            TRY(switch_slot(counters, *slot, true));
    }
    return NULL;
}

bool counters_follow_exec(const struct counters *counters)
{
    VEC_FOREACH (slot, &counters->slots)
        if (((*slot)->group->roles & ROLE_COUNT) && !slot_starts_on_exec(*slot))
            return false;
    return !counters->polled.counters.count;
}

/* The clock comes last, so it starts last and stops first, and never shows a wait that was not. */
struct perfrig_error *counters_switch(struct counters *counters, bool on)
{
    size_t count = counters->slots.count;

    if (counters->is_on == on)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = counters->slots.items[on ? i : count - 1 - i];

        if (!(slot->group->roles & ROLE_SIDE_BAND))
            TRY(switch_slot(counters, slot, on && !slot->is_held));
    }
    counters->is_on = on;
    return polled_read(&counters->polled, !on);
}

struct perfrig_error *counters_hold(struct counters *counters, const struct job_sampling *sampling,
                                    bool held)
{
    VEC_FOREACH (item, &counters->slots) {
        struct slot *slot = *item;

        if ((slot->group->roles & ROLE_SAMPLE) && slot->group->job->sampling == sampling) {
            slot->is_held = held;
            TRY(switch_slot(counters, slot, counters->is_on && !held));
        }
    }
    return NULL;
}

static int read_values(struct slot *slot, struct perf_reading *reading)
{
    const struct plan_member *members = slot->group->members.items;
    size_t count = slot->group->members.count;
    int code = perf_read(slot->fds[0], members[0].attr.read_format, slot->values, count, reading);

    /* A CPU that goes offline breaks its groups up, but each event keeps its count. */
    for (size_t i = reading->count; !code && i > 0 && i < count; i++) {
        struct perf_reading own;

        code = perf_read(slot->fds[i], members[i].attr.read_format, &slot->values[i], 1, &own);
    }
    return code;
}

/*
 * The time since the last read in which the group should have counted but had no counters. For a
 * task's event on one CPU, the kernel's own figure would include the time spent on other CPUs.
 */
static uint64_t time_waited(struct slot *slot, const struct perf_reading *now, uint64_t ran_ns)
{
    if (!slot->group->uses_counters)
        return 0;

    uint64_t wanted_ns = slot->clock ? slot->clock->reading.running_ns : now->enabled_ns;
    uint64_t known_ns = now->running_ns + slot->waited_ns;
    uint64_t waited_ns = wanted_ns > known_ns ? wanted_ns - known_ns : 0;

    /* Two events' times differ by this much when neither has waited. */
    if (slot->clock && waited_ns < ran_ns / 1000)
        return 0;
    slot->waited_ns += waited_ns;
    return waited_ns;
}

/* The kernel's clock for a cgroup can jump, but one CPU cannot count for longer than has passed. */
static void check_cgroup_time(struct slot *slot, uint64_t elapsed_ns, uint64_t *ran_ns)
{
    if (*ran_ns > 2 * elapsed_ns + NS_PER_S) {
        slot->has_false_times = true;
        *ran_ns = elapsed_ns;
    }
    for (size_t i = 0; slot->has_false_times && slot->waited_ns && i < slot->group->members.count;
         i++)
        slot->totals[i].failure =
            "it was multiplexed, and the kernel's times for the cgroup are false";
}

static struct perfrig_error *read_slot(struct slot *slot)
{
    struct perf_reading now = {0};
    int code = read_values(slot, &now);
    uint64_t read_at_ns = clock_now_ns();

    if (code)
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot read %s",
                           slot->group->members.items[0].event->name);
    if (!now.count) {
        for (size_t i = 0; i < slot->group->members.count; i++)
            slot->totals[i].failure = count_pushed_out;
        return NULL;
    }

    /* A task that is just ending can be missed by one read, and seen again by the next. */
    if (now.running_ns < slot->reading.running_ns)
        return NULL;
    uint64_t ran_ns = now.running_ns - slot->reading.running_ns;
    uint64_t waited_ns = time_waited(slot, &now, ran_ns);
    if (slot->group->reach == REACH_CGROUP)
        check_cgroup_time(slot, read_at_ns - slot->read_at_ns, &ran_ns);
    for (size_t i = 0; i < slot->group->members.count; i++) {
        counter_totals_add(&slot->totals[i], slot->values[i].raw,
                           MAX(ran_ns, read_at_ns - slot->read_at_ns));
        counter_totals_add_time(&slot->totals[i], ran_ns + waited_ns, ran_ns);
    }
    slot->reading = now;
    slot->read_at_ns = read_at_ns;
    return NULL;
}

struct perfrig_error *counters_read(struct counters *counters)
{
    for (size_t i = counters->slots.count; i > 0; i--)
        TRY(read_slot(counters->slots.items[i - 1]));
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
