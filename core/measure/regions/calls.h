/* Pairs the begins and ends of a probed region on each thread, and adds up the calls. */
#ifndef CORE_MEASURE_REGIONS_CALLS_H
#define CORE_MEASURE_REGIONS_CALLS_H

#include "lib/pair_map.h"
#include "measure/regions/histogram.h"
#include "plan/plan.h"

enum step_kind {
    STEP_BEGIN,
    STEP_END,
    STEP_SWITCH, /* the thread leaves its CPU */
    STEP_EXIT,
};

/* Something that a thread did. */
struct step {
    enum step_kind kind;
    uint32_t tid;
    size_t cpu; /* counted from 0, without gaps */
    uint64_t time_ns;
    uint64_t stack;                 /* its stack pointer; 0 where only the order pairs them */
    uint64_t counts[REGION_COUNTS]; /* of this thread on this CPU, since it started */
};

struct calls {
    size_t count_count;
    size_t cpu_count;
    struct pair_map threads;
    uint64_t thread_count; /* of those that made a call */
    uint64_t unmatched;
    uint64_t sums[1 + REGION_COUNTS]; /* time, then counts; what nested calls share is in once */
    struct histogram histogram;
};

/* Of a zeroed one. */
void calls_init(struct calls *calls, size_t count_count, size_t cpu_count);
void calls_free(struct calls *calls);
/* Each thread's steps must come in the order of their times. */
struct perfrig_error *calls_add(struct calls *calls, const struct step *step);
/* Counts all that have begun as unmatched, since their ends will not be seen. */
void calls_abandon(struct calls *calls);

#endif
