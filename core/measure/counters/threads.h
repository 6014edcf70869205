/* Each thread's share of a workload's counts, which the kernel reports as it ends. */
#ifndef CORE_MEASURE_COUNTERS_THREADS_H
#define CORE_MEASURE_COUNTERS_THREADS_H

#include "measure/counters/counters.h"
#include "measure/counters/ring.h"

struct exit_ring {
    struct open_group *opened;
    size_t member;

    struct ring ring;
    uint64_t ended_raw; /* the sums of what has been reported */
    uint64_t ended_ns;
    bool overflowed;
};

struct threads {
    struct counters *counters;
    VEC(struct exit_ring) exit_rings;
    /* An event that is not inherited, so the kernel never swaps the first thread's for a child's.
     */
    int anchor_fd;
};

/* There are no rings unless the plan asks for them. Close even after an error. */
struct perfrig_error *threads_open(struct counters *counters, struct threads *threads);
void threads_close(struct threads *threads);
/* Adds totals for each thread that has ended. */
struct perfrig_error *threads_collect(struct threads *threads);
/* After the last read: gives the first thread what is left, if no other can still be running. */
struct perfrig_error *threads_finish(struct threads *threads, bool others_run);

#endif
