/* Sums a run's tallies into counts, one for each event and scope. */
#ifndef CORE_MEASURE_COUNTERS_SCOPE_TABLE_H
#define CORE_MEASURE_COUNTERS_SCOPE_TABLE_H

#include "measure/counters/counters.h"

typedef VEC(const struct perfrig_count *) count_list;

struct cell {
    const char *scope;
    VEC(const struct tally *) tallies;
};

typedef VEC(struct cell *) cell_list;

struct sheet {
    const struct counters *counters;
    cell_list *rows; /* one for each of the plan's events; empty for those of other passes */
};

/* In the counters' arena. */
struct perfrig_error *sheet_build(const struct counters *counters, struct sheet *sheet);

/* A count with all but its scope's value filled in. NULL without memory. */
struct perfrig_count *count_for_event(const struct plan_event *event, const char *scope,
                                      struct arena *arena);
/* Appends one event's counts. With `withheld` as the reason, they get no value. */
struct perfrig_error *sheet_counts(const struct sheet *sheet, const struct plan_event *event,
                                   enum tally_span span, const char *withheld, struct arena *arena,
                                   count_list *counts);

#endif
