/* How long calls took, in a fixed amount of memory. */
#ifndef CORE_MEASURE_REGIONS_HISTOGRAM_H
#define CORE_MEASURE_REGIONS_HISTOGRAM_H

#include <perfrig/results.h>

#include "base/error.h"
#include "lib/arena.h"

/* With 256 buckets to each doubling, the middle of one is within 0.2 % of all that it holds. */
#define HISTOGRAM_BITS 8

/* A zeroed one is empty. */
struct histogram {
    uint64_t count;
    uint64_t total_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t buckets[(64 - HISTOGRAM_BITS) << HISTOGRAM_BITS];
};

void histogram_add(struct histogram *histogram, uint64_t ns);
/* Sets the region's latency and histogram, unless it is empty. */
struct perfrig_error *histogram_describe(const struct histogram *histogram, struct arena *arena,
                                         struct perfrig_region *region);

#endif
