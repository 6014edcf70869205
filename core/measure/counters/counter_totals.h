/* One raw counter's arithmetic: wraps, plausibility, and scaling for multiplexing. */
#ifndef CORE_MEASURE_COUNTERS_COUNTER_TOTALS_H
#define CORE_MEASURE_COUNTERS_COUNTER_TOTALS_H

#include "plan/plan.h"

/* Reasons that are told apart by their address. */
extern const char count_never_ran[], count_pushed_out[], count_of_mixed_kinds[],
    count_not_drilled[];

struct amount {
    long double value; /* in the event's unit, each interval scaled by itself */
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t covered_ns; /* the enabled time of those intervals in which it ran at all */
    bool is_implausible;
    const char *withheld; /* why this span has no value, though later ones may */
};

enum count_span {
    SPAN_INTERVAL,
    SPAN_RUN
};

struct counter_totals {
    const struct plan_event *event;
    const struct plan_event *sum; /* a second event that it is a part of, or NULL */
    const struct perfrig_source *source;
    int cpu;             /* -1 for any */
    int tid;             /* above 0 for a thread's own share, which the total already includes */
    bool follows_task;   /* its siblings count the same tasks, so they can stand in for it */
    const char *failure; /* why it has no value any more */

    uint64_t last_raw;
    struct amount open; /* raw, since the last interval ended */
    struct amount spans[2];
};

/* The longest safe time between two reads of the event; 0 if there is no limit. */
uint64_t counter_totals_read_period(const struct perfrig_event *event);

/* Takes a reading, elapsed_ns after the one before. For a gauge, the reading replaces the last. */
void counter_totals_add(struct counter_totals *totals, uint64_t raw, uint64_t elapsed_ns);
void counter_totals_add_time(struct counter_totals *totals, uint64_t enabled_ns,
                             uint64_t running_ns);
/* Moves what was read since the last call into both spans. */
void counter_totals_end_interval(struct counter_totals *totals);

/* Fills in the count's value, times, status and reason with the sum of the parts. */
void counter_totals_sum(const struct counter_totals *const *parts, size_t part_count,
                        enum count_span span, struct perfrig_count *count);
/* Takes away a count's value. */
void count_withhold(struct perfrig_count *count, enum perfrig_count_status status,
                    const char *reason);

#endif
