#include "measure/regions/timed.h"

#include "job/metric_scopes.h"
#include "lib/human.h"
#include "measure/regions/probe_cost.h"

/* A probe that costs more than this part of the median call is warned of. */
#define LARGE_PART 10

static struct perfrig_error *add_count(const struct plan *plan, const struct region_timer *timer,
                                       const struct plan_event *event, const char *scope,
                                       struct arena *arena, count_list *counts)
{
    const struct calls *calls = &timer->calls;
    const struct plan_member *members =
        timer->group->members.items + timer->group->members.count - calls->count_count;
    struct perfrig_count *count = count_for_event(event, scope, arena);
    size_t index = 0;

    TRY_ALLOC(count && VEC_PUSH(arena, counts, count));
    count->pass = (uint32_t)timer->group->pass;
    if (event->is_unsupported)
        return NULL;
    while (index < calls->count_count && members[index].event->index != event->index)
        index++;
    if (index == calls->count_count) {
        count_withhold(count, PERFRIG_UNSUPPORTED,
                       plan_region_why_not(plan, event)
                           ?: "a probed region counts only the first 32 events that it can");
        return NULL;
    }
    count->status = PERFRIG_COUNTED;
    count->flags |= PERFRIG_COUNT_INTEGER;
    count->integer = calls->sums[1 + index];
    count->value = (double)count->integer;
    count->enabled_ns = count->running_ns = calls->sums[0];
    return NULL;
}

static bool has_probes_in_programs(const struct region_timer *timer)
{
    VEC_FOREACH (member, &timer->group->members)
        if (plan_member_samples(member) && plan_event_has(member->event, PERFRIG_EVENT_HOOKED) &&
            !plan_event_has(member->event, PERFRIG_EVENT_KERNEL_ONLY))
            return true;
    return false;
}

/* The warnings hold no figure of one run, so that repeats give each only once. */
static void warn_of_doubts(struct notices *notices, const struct perfrig_region *region)
{
    if (region->unmatched)
        notices_warn(notices,
                     "region %s had begins or ends without a partner, as after an exception, "
                     "longjmp, fork or exit, or when measuring starts or stops in a call; they are "
                     "counted as unmatched, and not as calls",
                     region->name);
    else if (!region->calls)
        notices_warn(notices, "region %s was not entered", region->name);
    if (region->latency && region->probe_ns > region->latency->p50_ns / LARGE_PART)
        notices_warn(notices,
                     "region %s is so short that its times are largely those of its probes: one "
                     "costs %s here, which is over a tenth of the median call",
                     region->name, human_duration((double)region->probe_ns).text);
}

static struct perfrig_error *report(const struct plan *plan, const struct region_timer *timer,
                                    uint64_t probe_ns, struct arena *arena,
                                    struct region_findings *findings)
{
    const struct calls *calls = &timer->calls;
    struct perfrig_region *region = ARENA_NEW(arena, struct perfrig_region);
    const char *scope = arena_printf(arena, REGION_PREFIX "%s", timer->region->name);
    void **slot = scope ? map_slot(&findings->known, scope, strlen(scope)) : NULL;

    TRY_ALLOC(region && slot);
    *slot = region;
    *region = (struct perfrig_region){.name = timer->region->name,
                                      .calls = calls->histogram.count,
                                      .threads = calls->thread_count,
                                      .wall_ns = calls->sums[0],
                                      .flags = PERFRIG_REGION_PROBED,
                                      .unmatched = calls->unmatched,
                                      .probe_ns = probe_ns};
    if (timer->loss) {
        notices_fail(plan->notices,
                     error_at(error_new(PERFRIG_UNAVAILABLE, "region %s is not reported: %s",
                                        region->name, timer->loss),
                              timer->region->group.place));
        return NULL;
    }
    TRY(histogram_describe(&calls->histogram, arena, region));
    TRY_ALLOC(VEC_PUSH(arena, &findings->regions, region));
    warn_of_doubts(plan->notices, region);
    VEC_FOREACH (event, &plan->events)
        if (region->calls)
            TRY(add_count(plan, timer, *event, scope, arena, &findings->counts));
    return NULL;
}

struct perfrig_error *timed_regions_report(const struct plan *plan, const timer_list *timers,
                                           uint64_t *probe_ns, struct arena *arena,
                                           struct region_findings *findings)
{
    TRY(timers_settle(timers));
    VEC_FOREACH (timer, timers) {
        bool has_cost = has_probes_in_programs(*timer);

        if (has_cost && !*probe_ns)
            TRY(probe_cost_measure(plan->machine, probe_ns));
        TRY(report(plan, *timer, has_cost ? *probe_ns : 0, arena, findings));
    }
    return NULL;
}
