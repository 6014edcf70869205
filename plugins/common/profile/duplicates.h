/*
 * Finds the samples of a batch that differ only in time, period and readings. No mapping changes
 * within a batch, so one lookup serves them all; and hot code gives the same stack again and again.
 */
#ifndef COMMON_PROFILE_DUPLICATES_H
#define COMMON_PROFILE_DUPLICATES_H

#include <perfrig/sample.h>

#define DUPLICATES_AT_ONCE 128

struct duplicates {
    const struct perfrig_sample *first;
    uint64_t count;
    uint64_t period; /* their sum */
    /* Where each has readings of its own: for each sample, the place of the next one, or 0. */
    const struct perfrig_sample *const *batch;
    const uint8_t *links;
    uint8_t first_at, last_at;
};

/* Sorts up to DUPLICATES_AT_ONCE samples into sets, and returns the number of those. */
size_t find_duplicates(const struct perfrig_sample *const *samples, size_t count,
                       struct duplicates sets[static DUPLICATES_AT_ONCE],
                       uint8_t links[static DUPLICATES_AT_ONCE]);

#endif
