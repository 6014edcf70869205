/*
 * Finds the samples of a batch that differ only in time and period. No mapping changes within a
 * batch, so one lookup serves them all; and hot code gives the same stack again and again.
 */
#ifndef COMMON_PROFILE_TWINS_H
#define COMMON_PROFILE_TWINS_H

#include <perfrig/sample.h>

#define TWINS_AT_ONCE 128

struct twins {
    const struct perfrig_sample *first;
    uint64_t count;
    uint64_t weight; /* the sum of their periods */
};

/* Sorts up to TWINS_AT_ONCE samples into sets, and returns the number of those. */
size_t find_twins(const struct perfrig_sample *const *samples, size_t count,
                  struct twins sets[static TWINS_AT_ONCE]);

#endif
