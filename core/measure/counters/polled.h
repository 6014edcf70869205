/* Counters that their backend reads. */
#ifndef CORE_MEASURE_COUNTERS_POLLED_H
#define CORE_MEASURE_COUNTERS_POLLED_H

#include "measure/counters/counter_totals.h"
#include "measure/counters/ring.h"
#include "measure/counters/target.h"

struct polled {
    struct counter_totals *totals;
    void *counter;
    uint64_t read_at_ns;
    size_t look_alikes; /* how many after it are other threads', and have always read the same */
};

/* Tells whether a thread has started a thread or a child, which no polled counter follows. */
struct fork_watch {
    int fd;
    struct ring ring;
};

struct polled_set {
    struct arena *arena;
    const struct plan *plan;
    VEC(struct polled) counters;
    VEC(struct fork_watch) fork_watches;
    bool has_new_tasks;
};

struct perfrig_error *polled_open(struct polled_set *set, struct target *target,
                                  const struct plan_event *event);
/* With counts false, this only notes where counting starts. A failed read costs that event. */
struct perfrig_error *polled_read(struct polled_set *set, bool counts);
void polled_close(struct polled_set *set);

#endif
