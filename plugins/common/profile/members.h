/* Under leader sampling: the events of the group, whose deltas each sample carries. */
#ifndef COMMON_PROFILE_MEMBERS_H
#define COMMON_PROFILE_MEMBERS_H

#include <perfrig/sample.h>

#include "lib/arena.h"

/* What an event's counts are in, once multiplied by the scale. */
struct event_unit {
    const char *name;
    double scale;
};

struct profile_member {
    const struct perfrig_sampled_event *event; /* in this run, once it has been met */
    const char *name;
    struct event_unit unit;
    uint64_t total; /* raw */
};

struct profile_members {
    struct profile_member *items;
    size_t count;
    uint64_t without_deltas; /* samples */
    bool are_per_cpu;
};

/* The name is NULL without memory. */
struct event_unit event_unit(struct arena *arena, const struct perfrig_sampled_event *event);

/*
 * These give false without memory. Members come from the first sample and not from the attrs,
 * since a group of N events that may each sample would need N lists of N.
 */
bool members_begin(struct profile_members *members, struct arena *arena,
                   const struct perfrig_sample *first);
/* Adds the sample's deltas to the totals, and to a row's. */
bool members_add(struct profile_members *members, struct arena *arena,
                 const struct perfrig_sample *sample, uint64_t *deltas);

#endif
