/* Sums a run's totals into counts, one for each event and scope. */
#ifndef CORE_MEASURE_COUNTERS_SCOPE_TABLE_H
#define CORE_MEASURE_COUNTERS_SCOPE_TABLE_H

#include "measure/counters/counters.h"

typedef VEC(const struct perfrig_count *) count_list;

struct scope_sum {
    const char *scope;
    VEC(const struct counter_totals *) totals;
};

typedef VEC(struct scope_sum *) scope_sum_list;

struct scope_table {
    const struct counters *counters;
    scope_sum_list *rows; /* one for each of the plan's events; empty for those of other passes */
};

/* In the counters' arena. */
struct perfrig_error *scope_table_build(const struct counters *counters,
                                        struct scope_table *scopes);

/* A count with all but its scope's value filled in. NULL without memory. */
struct perfrig_count *count_for_event(const struct plan_event *event, const char *scope,
                                      struct arena *arena);
/* Gives such a count the value of one sum of the event's row. It allocates nothing. */
void scope_table_sum(const struct scope_table *scopes, const struct plan_event *event,
                     const struct scope_sum *sum, enum count_span span,
                     struct perfrig_count *count);
/* Appends one event's counts. With `withheld` as the reason, they get no value. */
struct perfrig_error *scope_table_counts(const struct scope_table *scopes,
                                         const struct plan_event *event, enum count_span span,
                                         const char *withheld, struct arena *arena,
                                         count_list *counts);

#endif
