/* Percentiles from the histogram, against those of the sorted times. */
#include "measure/regions/histogram.h"

#include "lib/pair_map.h"
#include "unit.h"

#define MOST 5000

static int by_size(const void *a, const void *b)
{
    return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void check_percentile(uint64_t given, const uint64_t *sorted, size_t count, size_t percent)
{
    size_t rank = 1;

    while (100 * rank < percent * count)
        rank++;
    assert_in_range(given, sorted[rank - 1] - sorted[rank - 1] / 500,
                    sorted[rank - 1] + sorted[rank - 1] / 500);
}

static void percentiles_and_buckets_agree_with_the_times(void **state)
{
    static uint64_t times[MOST];
    unsigned short seed[3] = {1, 2, 3};

    (void)state;
    for (size_t count = 1; count <= MOST; count += 1 + count / 3) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct histogram *histogram = ARENA_NEW(&arena, struct histogram);
        struct perfrig_region region = {0};
        size_t next = 0;

        for (size_t i = 0; i < count; i++) {
            /* Many fall on the edge of a bucket. */
            times[i] = (uint64_t)(1 + nrand48(seed) % (i % 2 ? 16 : 1000)) << nrand48(seed) % 40;
            histogram_add(histogram, times[i]);
        }
        qsort(times, count, sizeof(*times), by_size);
        assert_null(histogram_describe(histogram, &arena, &region));
        check_percentile(region.latency->p50_ns, times, count, 50);
        check_percentile(region.latency->p90_ns, times, count, 90);
        check_percentile(region.latency->p99_ns, times, count, 99);
        assert_int_equal(region.latency->max_ns, times[count - 1]);
        for (size_t b = 0; b < region.bucket_count; b++)
            for (uint64_t i = 0; i < region.histogram[b]->count; i++, next++)
                assert_in_range(times[next], region.histogram[b]->low_ns + 1,
                                region.histogram[b]->high_ns);
        assert_int_equal(next, count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_and_buckets_agree_with_the_times),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
