/* The rings of one pass: one for each sampling policy, and the side band, on each CPU. */
#ifndef CORE_MEASURE_SAMPLING_SAMPLE_RINGS_H
#define CORE_MEASURE_SAMPLING_SAMPLE_RINGS_H

#include <poll.h>

#include "measure/counters/counters.h"
#include "measure/counters/ring.h"

/* An event that writes to a ring, and whose group's counts throttling would stop. */
struct counting_writer {
    const struct open_group *opened;
    uint64_t id;
    uint64_t stopped_until_ns; /* at the latest */
    const char *reason;
};

struct sample_ring {
    const struct job_sampling *policy; /* NULL for the side band */
    const struct plan_group *group;    /* the first that writes to it */
    const struct perfrig_attr *attr;   /* likewise */
    int cpu;
    struct ring ring;
    VEC(int) fds;  /* of the events that write to it; it is mapped through the first */
    size_t polled; /* the first of them whose task has not ended */
    VEC(struct counting_writer) counting_writers;
    struct ring scanned; /* the same memory, with its own mark of how far it was copied */
};

typedef VEC(struct sample_ring *) sample_ring_list;

/* In the counters' arena. Close them even after an error. */
struct perfrig_error *sample_rings_open(const struct counters *counters, sample_ring_list *rings);
void sample_rings_close(sample_ring_list *rings);

/* Takes what the last poll found in one entry for each ring, and sets them up for the next. */
void sample_rings_update_poll(const sample_ring_list *rings, struct pollfd *fds);

#endif
