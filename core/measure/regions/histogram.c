#include "measure/regions/histogram.h"

#include "lib/vec.h"

#define PER_DOUBLING ((size_t)1 << HISTOGRAM_BITS)
#define JOINED_IN_RESULTS (PER_DOUBLING / 8)

/* A bucket holds what is above its start, up to the next one's. */
static uint64_t start_of(size_t index)
{
    if (index < 2 * PER_DOUBLING)
        return index;
    return (uint64_t)(PER_DOUBLING + index % PER_DOUBLING) << (index / PER_DOUBLING - 1);
}

static size_t index_of(uint64_t ns)
{
    uint64_t below = MIN(ns ? ns - 1 : 0, (uint64_t)INT64_MAX / 2);
    size_t shift = (size_t)(63 - __builtin_clzll(below | PER_DOUBLING) - HISTOGRAM_BITS);

    return shift * PER_DOUBLING + (size_t)(below >> shift);
}

void histogram_add(struct histogram *histogram, uint64_t ns)
{
    histogram->min_ns = histogram->count++ ? MIN(histogram->min_ns, ns) : ns;
    histogram->max_ns = MAX(histogram->max_ns, ns);
    histogram->total_ns += ns;
    histogram->buckets[index_of(ns)]++;
}

/* The least time that this share of the calls did not exceed. */
static uint64_t percentile(const struct histogram *histogram, unsigned percent)
{
    uint64_t rank = (histogram->count * percent + 99) / 100;
    size_t index = 0;

    if (rank == histogram->count)
        return histogram->max_ns;
    for (uint64_t seen = 0; (seen += histogram->buckets[index]) < rank;)
        index++;

    uint64_t middle = (start_of(index) + start_of(index + 1) + 1) / 2;
    return MIN(MAX(middle, histogram->min_ns), histogram->max_ns);
}

struct perfrig_error *histogram_describe(const struct histogram *histogram, struct arena *arena,
                                         struct perfrig_region *region)
{
    VEC(const struct perfrig_bucket *) buckets = {0};

    if (!histogram->count)
        return NULL;
    for (size_t first = 0; first <= index_of(histogram->max_ns); first += JOINED_IN_RESULTS) {
        struct perfrig_bucket bucket = {start_of(first), start_of(first + JOINED_IN_RESULTS), 0};
        const struct perfrig_bucket *kept;

        for (size_t i = 0; i < JOINED_IN_RESULTS; i++)
            bucket.count += histogram->buckets[first + i];
        if (bucket.count)
            TRY_ALLOC((kept = arena_copy(arena, &bucket, sizeof(bucket))) &&
                      VEC_PUSH(arena, &buckets, kept));
    }
    region->total_ns = histogram->total_ns;
    region->histogram = buckets.items;
    region->bucket_count = buckets.count;

    const struct perfrig_latency latency = {percentile(histogram, 50), percentile(histogram, 90),
                                            percentile(histogram, 99), histogram->max_ns};
    TRY_ALLOC(region->latency = arena_copy(arena, &latency, sizeof(latency)));
    return NULL;
}
