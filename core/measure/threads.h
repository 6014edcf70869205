/* Each thread's share of a workload's counts, which the kernel reports as it ends. */
#ifndef CORE_MEASURE_THREADS_H
#define CORE_MEASURE_THREADS_H

#include "measure/counters.h"
#include "measure/ring.h"

struct thread_ledger {
    struct slot *slot;
    size_t member;
    int carrier_fd;
    struct ring ring;
    struct perf_value ended; /* the sum of what has been reported */
    struct perf_reading ended_time;
    bool overflowed;
};

struct threads {
    struct counters *counters;
    VEC(struct thread_ledger) ledgers;
};

/* There are no ledgers unless the plan asks for them. Close even after an error. */
struct perfrig_error *threads_open(struct counters *counters, struct threads *threads);
void threads_close(struct threads *threads);
/* Adds a tally for each thread that has ended. */
struct perfrig_error *threads_collect(struct threads *threads);
/* After the last read: gives the first thread what is left, if no other can still be running. */
struct perfrig_error *threads_finish(struct threads *threads, bool others_run);

#endif
