#include "measure/coverage.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/clock.h"

#define LEAST_COVERAGE 0.7
#define MOST_COVERAGE 1.3
#define UNREMARKED_LOSS 0.01
/* With fewer samples due than this, a low coverage is only rounding. */
#define LEAST_SAMPLES_DUE 20
#define LEAST_CLOCK_PERIOD_NS 10000

struct sampled {
    const struct plan_group *group;
    const struct plan_member *member;
    double new_tasks; /* of the target; NaN if unknown */
};

/* The totals list events in the plan's order, so the search goes on from the last one found. */
static bool find_next(const struct plan *plan, const char *name, size_t *next,
                      struct sampled *found)
{
    while (*next < plan->events.count) {
        const struct plan_event *event = plan->events.items[(*next)++];

        VEC_FOREACH (group, &plan->groups) {
            VEC_FOREACH (member, &(*group)->members) {
                *found = (struct sampled){*group, member, found->new_tasks};
                if (member->event == event && plan_member_samples(member) &&
                    !strcmp(event->name, name))
                    return true;
            }
        }
    }
    return false;
}

static double usual_period(const struct plan_member *member,
                           const struct perfrig_event_samples *samples)
{
    if (!(member->attr.flags & PERFRIG_ATTR_FREQ))
        return (double)member->attr.sample_period;
    if (plan_event_is_clock(member->event))
        return (double)NS_PER_S / (double)member->attr.sample_period;
    return samples->count ? (double)samples->period / (double)samples->count : INFINITY;
}

static const char *likely_cause(const struct sampled *sampled, const struct perfrig_count *count,
                                const struct perfrig_sample_totals *totals, double coverage,
                                double samples_due)
{
    const struct perfrig_attr *attr = &sampled->member->attr;
    bool counts_all_modes = plan_event_has(sampled->member->event, PERFRIG_EVENT_COUNTS_ALL_MODES);
    bool follows_tasks = plan_group_follows_tasks(sampled->group);

    if (coverage > 1 && (attr->flags & PERFRIG_ATTR_FREQ))
        return follows_tasks && sampled->new_tasks > 0
                   ? "a frequency misjudges the period of short-lived tasks; set a period"
                   : "perfrig cannot tell why; a period may do better than a frequency";
    if (coverage > 1)
        return "perfrig cannot tell why";
    if (follows_tasks && !(attr->flags & PERFRIG_ATTR_INHERIT) && sampled->new_tasks != 0)
        return "new threads and children are counted, but not sampled";
    if (sampled->group->job->sampling->max_rate)
        return "max_rate kept sampling off for the rest";
    if (plan_event_is_clock(sampled->member->event) && !(attr->flags & PERFRIG_ATTR_FREQ) &&
        attr->sample_period < LEAST_CLOCK_PERIOD_NS)
        return "a clock's period is in nanoseconds, and the kernel takes no less than 10000";
    if (totals->lost || totals->throttled)
        return "samples were lost or throttled; lower the rate, or enlarge `buffer`";
    if (counts_all_modes && (attr->flags & PERFRIG_ATTR_EXCLUDE_KERNEL) &&
        !(sampled->member->event->spec.modifiers & (SPEC_USER | SPEC_HYPERVISOR)))
        return "this user may not sample the time spent in the kernel; allow it with: sudo sysctl "
               "kernel.perf_event_paranoid=1";
    if (counts_all_modes && (attr->flags & (PERFRIG_ATTR_EXCLUDE_KERNEL |
                                            PERFRIG_ATTR_EXCLUDE_USER | PERFRIG_ATTR_EXCLUDE_IDLE)))
        return "the count takes in every mode, and the samples do not";
    if ((double)count->running_ns < (1 + coverage) / 2 * (double)count->enabled_ns)
        return "its group took turns on the counters with others, and sampled only in its own";
    if (sampled->group->reach == REACH_CPUS)
        return "idle CPUs are not always sampled";
    /* A task leaves less than one period unsampled on each CPU. */
    if (follows_tasks && sampled->new_tasks * (double)cpuset_count(&sampled->group->cpus) >
                             samples_due * (1 - coverage) / 2)
        return "each new task starts its period afresh, so short ones are missed; raise the rate, "
               "or make a cgroup the target";
    if (follows_tasks && isnan(sampled->new_tasks))
        return "perfrig cannot tell why; if the target starts many short tasks, raise the rate";
    return "perfrig cannot tell why";
}

static void set_coverage(struct run *run, const struct sampled *sampled,
                         const struct perfrig_sample_totals *totals,
                         struct perfrig_event_samples *samples)
{
    const struct plan_event *event = sampled->member->event;
    const count_list *counts = &run->counts[event->index];
    double scale = event->resolution.event.scale * sampled->member->source->weight;
    double truth = counts->count ? counts->items[0]->value / scale : NAN;
    double samples_due = truth / usual_period(sampled->member, samples);

    samples->coverage = truth > 0 ? (double)samples->period / truth : NAN;
    /* A flight recorder is meant to keep only a part. */
    if (sampled->group->is_backward || (plan_event_takes_waits(event) && !samples->count) ||
        !(samples->coverage < LEAST_COVERAGE || samples->coverage > MOST_COVERAGE) ||
        fmax(samples_due, (double)samples->count) < LEAST_SAMPLES_DUE)
        return;
    notices_warn(run->plan->notices, "the samples of %s stand for %.3g %% of %s: %s", event->name,
                 100 * samples->coverage,
                 plan_event_takes_waits(event) ? "its time on the CPU" : "its true count",
                 likely_cause(sampled, counts->items[0], totals, samples->coverage, samples_due));
}

static void check_losses(struct run *run, const struct job_sampling *policy,
                         const struct perfrig_sample_totals *totals)
{
    uint64_t taken = totals->count + totals->lost;
    double allowed = policy->max_lost_share > 0 ? policy->max_lost_share * (double)taken
                                                : (double)policy->max_lost;

    if (!policy->has_max_lost && (double)totals->lost > UNREMARKED_LOSS * (double)taken)
        notices_warn(run->plan->notices,
                     "over %g %% of the samples were lost; lower the rate, enlarge `buffer`, or "
                     "allow it with max_lost",
                     100 * UNREMARKED_LOSS);
    if (!policy->has_max_lost || (double)totals->lost <= allowed)
        return;
    notices_fail(run->plan->notices,
                 error_at(error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                                 "%" PRIu64 " of %" PRIu64
                                                 " samples were lost, more than max_lost allows",
                                                 totals->lost, taken),
                                       "lower the rate, enlarge `buffer`, or set max_rate"),
                          policy->place));
}

struct perfrig_error *coverage_judge(struct run *run, const struct perfrig_sample_totals *totals,
                                     double new_tasks)
{
    struct perfrig_sample_totals *copy = arena_copy(&run->arena, totals, sizeof(*totals));
    const struct perfrig_event_samples **events =
        ARENA_ARRAY(&run->arena, const struct perfrig_event_samples *, totals->event_count);
    size_t next = 0;

    TRY_ALLOC(copy && events);
    for (size_t i = 0; i < totals->event_count; i++) {
        struct perfrig_event_samples *samples =
            arena_copy(&run->arena, totals->events[i], sizeof(*samples));
        struct sampled sampled = {.new_tasks = new_tasks};

        TRY_ALLOC(samples && (samples->name = arena_strdup(&run->arena, samples->name)));
        events[i] = samples;
        if (!find_next(run->plan, samples->name, &next, &sampled))
            continue;
        set_coverage(run, &sampled, totals, samples);
        check_losses(run, sampled.group->job->sampling, totals);
    }
    copy->events = events;
    run->result.samples = copy;
    return NULL;
}
