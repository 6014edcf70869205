/*
 * Whether a recording lacks switches. Other recorders start and stop one CPU after another, so some
 * are missing at both ends of any; that is no gap.
 */
#ifndef CORE_STREAM_THREADS_SWITCH_GAPS_H
#define CORE_STREAM_THREADS_SWITCH_GAPS_H

#include "lib/pair_map.h"

struct recorded_cpu {
    struct pair_key key;
    uint64_t switches;
    bool has_stopped; /* a thread left it unseen */
};

struct switch_gaps {
    struct pair_map cpus;
    int32_t cpu;             /* of the latest switch; -1 if unknown */
    uint64_t unexplained_ns; /* when a switch was first missing on no known CPU; else 0 */
    bool are_certain;
};

#define SWITCH_GAPS_INIT                                                                           \
    {                                                                                              \
        PAIR_MAP_OF(struct recorded_cpu), .cpu = -1                                                \
    }

/* `fields` tell whether `cpu` is known. False without memory. */
bool switch_gaps_add_switch(struct switch_gaps *gaps, uint64_t fields, uint32_t cpu);
/*
 * With the latest switch, a thread came to a CPU while it was on `last_cpu`, or left one while it
 * was on none. Times are from the recording's start.
 */
void switch_gaps_add_missing(struct switch_gaps *gaps, bool has_come, int32_t last_cpu,
                             uint64_t time_ns);
bool switch_gaps_matter(const struct switch_gaps *gaps, uint64_t length_ns);
void switch_gaps_free(struct switch_gaps *gaps);

#endif
