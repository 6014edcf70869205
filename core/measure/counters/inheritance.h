/*
 * Finds out whether a new thread has inherited the events of the thread that started it. Those are
 * opened between two markers: inherited events that report every thread that they are in, as soon
 * as it runs. A thread with both has all the events, and one with neither has none.
 */
#ifndef CORE_MEASURE_COUNTERS_INHERITANCE_H
#define CORE_MEASURE_COUNTERS_INHERITANCE_H

#include "base/cpuset.h"
#include "lib/map.h"
#include "measure/counters/ring.h"
#include "process/procfs.h"

struct marker {
    int tid; /* 0 once it is closed */
    bool is_second;
    size_t number; /* in the order of opening */
    VEC(int) fds;
};

struct marker_ring {
    int cpu;
    int fd;
    struct ring ring;
};

/* A zeroed one has no rings, and marks nothing. */
struct inheritance {
    struct arena arena;
    VEC(struct marker_ring) rings;
    VEC(struct marker *) markers;
    struct map by_id;  /* of the kernel's events */
    struct map by_tid; /* the last opened of the markers that a thread has reported */
};

/* These return 0 or an errno. */
int inheritance_open(struct inheritance *inheritance, const struct cpuset *cpus);
int inheritance_mark(struct inheritance *inheritance, int tid, bool is_second);
/* Takes in the reports so far. ENOBUFS if some were lost. */
int inheritance_collect(struct inheritance *inheritance);

/* For a thread that had run before the last collection: its newest marker, or NULL. */
const struct marker *inheritance_find(const struct inheritance *inheritance, int tid);
void inheritance_unmark(struct inheritance *inheritance, int tid);
void inheritance_close(struct inheritance *inheritance);

#endif
