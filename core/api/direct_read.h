/* The quick way to read a thread's counters, where each event is just one counter of the kernel. */
#ifndef CORE_API_DIRECT_READ_H
#define CORE_API_DIRECT_READ_H

#include "measure/counters/scope_table.h"

/* A count that is filled in anew by each read. */
struct live_count {
    struct perfrig_count count;
    struct perfrig_count blank;
    const struct plan_event *event;
    const struct scope_sum *sum; /* NULL if it never has a value */
};

typedef VEC(struct live_count) live_count_list;

struct direct_reader;

/* Leaves *reader NULL if the counters need more arithmetic. It lives in their arena. */
struct perfrig_error *direct_open(const struct scope_table *scopes, const live_count_list *counts,
                                  struct direct_reader **reader);
/* Not in a child of fork, which does not have the reader's mappings. */
void direct_close(struct direct_reader *reader);

/* Notes where counting starts. */
struct perfrig_error *direct_start(struct direct_reader *reader);
/* Fills in the counts. */
struct perfrig_error *direct_read(struct direct_reader *reader);

#endif
