/* Turns a region's sums into counts, or into the reasons why there are none. */
#include <errno.h>
#include <string.h>

#include "measure/regions/region.h"

/* Groups are read one after another, so their times differ a little. */
#define TIME_SLACK 0.01

/* What a region has of one event. */
struct share {
    VEC(const struct counter_totals *) totals;
    struct segment_outcome outcome;
    uint64_t wanted_ns; /* these two for groups that run on one kind of core only */
    uint64_t running_ns;
};

/* An event that joins each kind of core's group also has a plain one for the CPUs left over. */
static bool is_counted_plainly(const struct plan *plan, const struct plan_event *event)
{
    VEC_FOREACH (group, &plan->groups)
        if (((*group)->roles & ROLE_COUNT) && !(*group)->uses_counters &&
            plan_group_has_event(*group, event))
            return true;
    return false;
}

static struct perfrig_error *gather(const struct region_segment *segment,
                                    const struct region_sum *sum, const struct plan_event *event,
                                    struct arena *arena, struct share *share)
{
    for (size_t i = 0; i < segment->groups.count; i++) {
        const struct region_group *group = &segment->groups.items[i];

        if (!plan_group_has_event(group->plan, event) ||
            (group->is_on_some_cpus && is_counted_plainly(segment->plan, event)))
            continue;
        for (size_t m = 0; m < group->plan->members.count; m++)
            if (group->plan->members.items[m].event == event)
                TRY_ALLOC(VEC_PUSH(arena, &share->totals, &sum->totals[group->first_member + m]));
        share->outcome.error = share->outcome.error ?: sum->outcomes[i].error;
        share->outcome.modes |= sum->outcomes[i].modes;
        if (group->is_on_some_cpus) {
            share->wanted_ns = MIN(share->wanted_ns ?: UINT64_MAX, sum->enabled_ns[i]);
            share->running_ns += sum->running_ns[i];
        }
    }
    return NULL;
}

static const char *explain(uint32_t code, struct arena *arena)
{
    if (code == EBADF)
        return "the program closed the region's counters while it was open";
    if (code == EMFILE)
        return "the program had too few descriptors to spare for a thread's counters; raise "
               "ulimit -n";
    return arena_printf(arena, "a thread could not open its group: %s",
                        strerror((int)MIN(code, INT32_MAX)));
}

static bool needs_kernel_mode(const struct plan_event *event)
{
    return plan_event_has(event, PERFRIG_EVENT_KERNEL_ONLY) ||
           (event->attr_flags & PERFRIG_ATTR_EXCLUDE_USER);
}

static bool was_narrowed(const struct plan_event *event, const struct share *share)
{
    return (share->outcome.modes & MODE_USER_ONLY) &&
           !(event->attr_flags & PERFRIG_ATTR_EXCLUDE_KERNEL) &&
           !plan_event_has(event, PERFRIG_EVENT_COUNTS_ALL_MODES);
}

static const char *why_withheld(const struct plan *plan, const struct plan_event *event,
                                const struct share *share, const struct perfrig_count *count)
{
    if (was_narrowed(event, share) && needs_kernel_mode(event))
        return "it counts in kernel mode, which the workload's user may not measure";
    if (was_narrowed(event, share) && (share->outcome.modes & MODE_AS_ASKED))
        return "only some of the region's threads were allowed to count in kernel mode";
    if ((double)share->running_ns < (double)share->wanted_ns * (1 - TIME_SLACK))
        return "it was counted for part of the time only, and on a CPU with several kinds of core "
               "that cannot be scaled";
    if (count->status == PERFRIG_SCALED && plan->job->run.multiplex == MULTIPLEX_FORBID)
        return "it had to share its counters, and the job says multiplex = forbid";
    return NULL;
}

static struct perfrig_error *fill_count(const struct plan *plan, const struct plan_event *event,
                                        const struct share *share, struct arena *arena,
                                        struct perfrig_count *count)
{
    counter_totals_sum(share->totals.items, share->totals.count, SPAN_RUN, count);
    if (was_narrowed(event, share) && !needs_kernel_mode(event))
        TRY_ALLOC(count->event = plan_event_narrowed(event, arena));

    const char *reason = why_withheld(plan, event, share, count);
    if (share->outcome.error)
        TRY_ALLOC(reason = explain(share->outcome.error, arena));
    if (reason)
        count_withhold(count, PERFRIG_NOT_COUNTED, reason);
    return NULL;
}

struct perfrig_error *region_counts(const struct region_segment *segment,
                                    const struct region_sum *sum, bool is_new, struct arena *arena,
                                    count_list *counts)
{
    VEC_FOREACH (item, &segment->plan->events) {
        const struct plan_event *event = *item;
        const char *why_not = event->is_unsupported ? NULL : region_why_not(segment->plan, event);
        bool is_left_out = event->is_unsupported || why_not;
        struct share share = {0};

        if (!is_left_out)
            TRY(gather(segment, sum, event, arena, &share));
        if (is_left_out ? !is_new : !share.totals.count)
            continue;

        struct perfrig_count *count = count_for_event(event, sum->scope, arena);
        TRY_ALLOC(count && VEC_PUSH(arena, counts, count));
        if (why_not)
            count_withhold(count, PERFRIG_UNSUPPORTED, why_not);
        else if (!is_left_out)
            TRY(fill_count(segment->plan, event, &share, arena, count));
    }
    return NULL;
}
