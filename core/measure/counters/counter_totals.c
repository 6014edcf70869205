#include "measure/counters/counter_totals.h"

#include <math.h>
#include <string.h>

#include "lib/clock.h"

#define SHORTEST_READ_PERIOD_NS NS_PER_MS
#define LONGEST_READ_PERIOD_NS (3600 * NS_PER_S)
/* Many counters advance in bursts, so a short time may hold more than its share. */
#define BURST_NS (10 * NS_PER_MS)

const char count_never_ran[] =
    "the kernel accepted its group but never ran it: the PMU had too few free counters";
const char count_pushed_out[] = "its group is pinned, and the PMU had no room for it";
const char count_not_drilled[] = "it lies under a metric that was not flagged";
const char count_of_mixed_kinds[] =
    "only each kind of core has a figure, since the kinds do not all count it alike";

/* Counts a nanosecond that nothing reaches, for a counter that declares no rate. */
#define HIGHEST_RATE 64

static bool wraps(const struct perfrig_event *event)
{
    return event->width && event->width < 64;
}

static double wrap_time_ns(const struct perfrig_event *event)
{
    return ldexp(NS_PER_S, (int)event->width) / event->max_rate;
}

uint64_t counter_totals_read_period(const struct perfrig_event *event)
{
    double period = (double)event->read_every_ns;

    if (wraps(event) && !(event->flags & PERFRIG_EVENT_GAUGE)) {
        if (event->max_rate > 0)
            period = fmin(period > 0 ? period : INFINITY, wrap_time_ns(event) / 2);
        else if (period == 0)
            period = NS_PER_S;
    }
    return period > 0
               ? (uint64_t)fmin(fmax(period, SHORTEST_READ_PERIOD_NS), LONGEST_READ_PERIOD_NS)
               : 0;
}

static bool may_have_lapped(const struct perfrig_event *event, uint64_t elapsed_ns)
{
    if (event->max_rate > 0)
        return (double)elapsed_ns >= wrap_time_ns(event);
    return elapsed_ns > 2 * counter_totals_read_period(event) &&
           elapsed_ns > (UINT64_C(1) << event->width) / HIGHEST_RATE;
}

void counter_totals_add(struct counter_totals *totals, uint64_t raw, uint64_t elapsed_ns)
{
    const struct perfrig_event *event = &totals->event->resolution.event;
    uint64_t mask = wraps(event) ? (UINT64_C(1) << event->width) - 1 : UINT64_MAX;

    if (event->flags & PERFRIG_EVENT_GAUGE) {
        totals->open.value = (int64_t)raw;
        totals->open.is_implausible = raw > mask;
        return;
    }

    uint64_t delta = (raw - totals->last_raw) & mask;
    totals->last_raw = raw;
    totals->open.value += delta;
    /* No counter gets halfway round 64 bits: this one went backwards. */
    totals->open.is_implausible |= delta > INT64_MAX;
    if (event->max_rate > 0)
        totals->open.is_implausible |=
            (double)delta > event->max_rate * (double)(elapsed_ns + BURST_NS) / NS_PER_S;
    if (wraps(event) && may_have_lapped(event, elapsed_ns))
        totals->failure = "perfrig was held up for so long that a wrap may have been missed";
}

void counter_totals_add_time(struct counter_totals *totals, uint64_t enabled_ns,
                             uint64_t running_ns)
{
    totals->open.enabled_ns += enabled_ns;
    totals->open.running_ns += running_ns;
}

void counter_totals_end_interval(struct counter_totals *totals)
{
    bool is_gauge = plan_event_has(totals->event, PERFRIG_EVENT_GAUGE);
    struct amount *run = &totals->spans[SPAN_RUN];
    struct amount now = totals->open;

    totals->open = (struct amount){.value = is_gauge ? now.value : 0,
                                   .is_implausible = is_gauge && now.is_implausible};
    now.value *= (long double)totals->source->weight * totals->event->resolution.event.scale;
    now.covered_ns = now.running_ns ? now.enabled_ns : 0;
    if (!is_gauge && now.running_ns && now.running_ns < now.enabled_ns)
        now.value = now.value * now.enabled_ns / now.running_ns;
    totals->spans[SPAN_INTERVAL] = now;

    run->value = is_gauge ? now.value : run->value + now.value;
    run->is_implausible = now.is_implausible || (!is_gauge && run->is_implausible);
    run->withheld = run->withheld ?: now.withheld;
    run->enabled_ns += now.enabled_ns;
    run->running_ns += now.running_ns;
    run->covered_ns += now.covered_ns;
}

void count_withhold(struct perfrig_count *count, enum perfrig_count_status status,
                    const char *reason)
{
    count->status = status;
    count->reason = reason;
    count->value = NAN;
    count->integer = 0;
    count->flags &= ~(uint32_t)PERFRIG_COUNT_INTEGER;
}

static bool counts_whole_units(const struct counter_totals *totals)
{
    double step = totals->source->weight * totals->event->resolution.event.scale;

    return step == floor(step);
}

static void set_value(struct perfrig_count *count, long double value, bool is_whole)
{
    if (is_whole && value >= 0 && value < 0x1p64L) {
        value = roundl(value);
        count->integer = (uint64_t)value;
        count->flags |= PERFRIG_COUNT_INTEGER;
    }
    count->value = (double)value;
}

static bool mixes_kinds(const struct counter_totals *const *parts, size_t part_count,
                        enum count_span span)
{
    const struct perfrig_source *kind = NULL;

    for (size_t i = 0; i < part_count; i++) {
        if (!plan_event_has(parts[i]->event, PERFRIG_EVENT_PER_KIND) ||
            !parts[i]->spans[span].enabled_ns)
            continue;
        if (kind && kind != parts[i]->source)
            return true;
        kind = parts[i]->source;
    }
    return false;
}

/* Intervals in which it never ran are made up for by those in which it did. */
static long double without_gaps(const struct amount *amount)
{
    return amount->covered_ns && amount->covered_ns < amount->enabled_ns
               ? amount->value * amount->enabled_ns / amount->covered_ns
               : amount->value;
}

/* The same thing, or the same on another kind of core; not another part of a sum. */
static bool count_alike(const struct perfrig_source *a, const struct perfrig_source *b)
{
    return a->weight == b->weight && (!memcmp(&a->attr, &b->attr, sizeof(a->attr)) ||
                                      (a->cpus && b->cpus && strcmp(a->cpus, b->cpus) != 0));
}

/* What those that never ran would have counted, by the rate of like ones that did; or NaN. */
static long double estimate_holes(const struct counter_totals *const *parts, size_t part_count,
                                  enum count_span span)
{
    const struct perfrig_source *source = NULL;
    long double estimate = 0, known = 0, known_ns = 0;

    for (size_t i = 0; i < part_count; i++) {
        const struct amount *hole = &parts[i]->spans[span];

        if (!hole->enabled_ns || hole->covered_ns)
            continue;
        if (source != parts[i]->source) {
            source = parts[i]->source;
            known = known_ns = 0;
            for (size_t j = 0; j < part_count; j++) {
                if (parts[j]->spans[span].covered_ns && count_alike(source, parts[j]->source)) {
                    known += without_gaps(&parts[j]->spans[span]);
                    known_ns += parts[j]->spans[span].enabled_ns;
                }
            }
        }
        if (!parts[i]->follows_task || !known_ns)
            return NAN;
        estimate += known * hole->enabled_ns / known_ns;
    }
    return estimate;
}

void counter_totals_sum(const struct counter_totals *const *parts, size_t part_count,
                        enum count_span span, struct perfrig_count *count)
{
    bool is_gauge = count->flags & PERFRIG_COUNT_GAUGE;
    bool is_whole = true, is_implausible = false;
    const char *failure = NULL;
    long double value = estimate_holes(parts, part_count, span);

    for (size_t i = 0; i < part_count; i++) {
        const struct amount *amount = &parts[i]->spans[span];

        value += is_gauge ? amount->value : without_gaps(amount);
        count->enabled_ns += amount->enabled_ns;
        count->running_ns += amount->running_ns;
        is_implausible |= amount->is_implausible;
        is_whole &= counts_whole_units(parts[i]);
        failure = failure ?: parts[i]->failure ?: amount->withheld;
    }

    if (failure) {
        count_withhold(count, PERFRIG_NOT_COUNTED, failure);
    } else if (mixes_kinds(parts, part_count, span)) {
        count_withhold(count, PERFRIG_NOT_COUNTED, count_of_mixed_kinds);
    } else if (is_gauge && part_count > 1) {
        count_withhold(count, PERFRIG_NOT_COUNTED, "several levels cannot be added into one");
    } else if (is_implausible) {
        count_withhold(count, PERFRIG_IMPLAUSIBLE,
                       is_gauge ? "the level is outside its valid range"
                                : "the counter went backwards, or faster than it can");
    } else if (isnan(value)) {
        count_withhold(count, PERFRIG_NOT_COUNTED, count_never_ran);
    } else {
        if (!is_gauge && count->running_ns < count->enabled_ns)
            count->status = PERFRIG_SCALED;
        set_value(count, value, is_whole);
    }
}
