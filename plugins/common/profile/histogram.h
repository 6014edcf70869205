/* Exact histograms, any number of them in one table. Only values that occur take room. */
#ifndef COMMON_PROFILE_HISTOGRAM_H
#define COMMON_PROFILE_HISTOGRAM_H

#include "lib/pair_map.h"

struct bin {
    struct pair_key key; /* the owner, which says what histogram it is in, and the value */
    uint64_t count;
};

static inline uint64_t bin_value(const struct bin *bin)
{
    return bin->key.b;
}

/* A zeroed one is empty. */
struct histograms {
    struct pair_map bins;
    const struct bin **sorted;
    size_t sorted_count;
};

struct histogram {
    const struct bin *const *bins; /* by rising value */
    size_t bin_count;
    uint64_t count;
};

/* These give false without memory. Sort after the last addition and before the first read. */
bool histograms_add(struct histograms *histograms, uint64_t owner, uint64_t value);
/* With `is_wanted`, only those histograms can then be read. */
bool histograms_sort(struct histograms *histograms,
                     bool (*is_wanted)(const void *context, uint64_t owner), const void *context);
struct histogram histograms_read(const struct histograms *histograms, uint64_t owner);
void histograms_free(struct histograms *histograms);

/* Neither takes an empty one. The least value that so many percent of all do not exceed: */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
const struct bin *histogram_commonest(const struct histogram *histogram);

#endif
