/*
 * Hodges-Lehmann estimates of a ratio, on logarithms. Their candidates are sums of two values, far
 * too many to list, so the wanted ones are found by bisection.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "stats/sort.h"
#include "stats/stats.h"

/* So far below any true logarithm that a ratio with one zero in it overflows, even when halved. */
#define LOG_OF_ZERO (-8192.0)

/* left[i] + right[j], for sorted arrays. */
struct sums {
    const double *left;
    const double *right;
    size_t left_count;
    size_t right_count;
    bool is_triangle; /* only for j >= i */
};

static double logarithm(double value)
{
    return value > 0 ? log(value) : LOG_OF_ZERO;
}

static uint64_t count_up_to(const struct sums *sums, double limit)
{
    size_t end = sums->right_count;
    uint64_t count = 0;

    for (size_t i = 0; i < sums->left_count; i++) {
        size_t start = sums->is_triangle ? i : 0;

        while (end > start && sums->left[i] + sums->right[end - 1] > limit)
            end--;
        if (end <= start)
            break;
        count += end - start;
    }
    return count;
}

/* Numbers the doubles in ascending order. */
static double double_at(uint64_t position)
{
    uint64_t sign = UINT64_C(1) << 63;
    uint64_t bits = position & sign ? position ^ sign : ~position;
    double value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* From 1. */
static double nth_least(const struct sums *sums, uint64_t n)
{
    uint64_t low = UINT64_C(1) << 52; /* these two span the finite doubles */
    uint64_t high = ~low;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (count_up_to(sums, double_at(middle)) >= n)
            high = middle;
        else
            low = middle + 1;
    }
    return double_at(low);
}

/* The last digits are only the logarithms' rounding, and would turn 2 into 1.9999999999999987. */
static double ratio_of(double log_ratio)
{
    char digits[32];

    snprintf(digits, sizeof(digits), "%.13g", exp(log_ratio));
    return strtod(digits, NULL);
}

static struct stats_ratio estimate(const struct sums *sums, uint64_t depth)
{
    uint64_t count = count_up_to(sums, INFINITY);

    return (struct stats_ratio){
        .estimate =
            ratio_of((nth_least(sums, (count + 1) / 2) + nth_least(sums, count / 2 + 1)) / 2),
        .low = depth ? ratio_of(nth_least(sums, depth)) : NAN,
        .high = depth ? ratio_of(nth_least(sums, count + 1 - depth)) : NAN,
    };
}

struct perfrig_error *stats_paired_ratio(const double *values, const double *baseline, size_t count,
                                         double risk, struct stats_ratio *ratio)
{
    AUTO_FREE double *changes = calloc(count, sizeof(*changes));
    bool has_lone_zero = false;

    TRY_ALLOC(changes);
    for (size_t i = 0; i < count; i++) {
        changes[i] = logarithm(values[i]) - logarithm(baseline[i]);
        has_lone_zero |= (values[i] > 0) != (baseline[i] > 0);
    }
    /* An infinite change would swamp every mean that it is part of, so the plain median serves. */
    if (has_lone_zero) {
        struct stats_summary summary = stats_summarise(changes, count, risk);

        *ratio = (struct stats_ratio){ratio_of(summary.median), ratio_of(summary.low),
                                      ratio_of(summary.high)};
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        changes[i] /= 2;
    sort_doubles(changes, count);
    *ratio = estimate(&(struct sums){changes, changes, count, count, .is_triangle = true},
                      stats_signed_rank_depth(count, risk));
    return NULL;
}

struct perfrig_error *stats_unpaired_ratio(const double *values, size_t count,
                                           const double *baseline, size_t baseline_count,
                                           double risk, struct stats_ratio *ratio)
{
    AUTO_FREE double *left = calloc(count + baseline_count, sizeof(*left));

    TRY_ALLOC(left);

    double *right = left + count;
    for (size_t i = 0; i < count; i++)
        left[i] = logarithm(values[i]);
    for (size_t i = 0; i < baseline_count; i++)
        right[i] = -logarithm(baseline[i]);
    sort_doubles(left, count);
    sort_doubles(right, baseline_count);
    *ratio = estimate(&(struct sums){left, right, count, baseline_count, .is_triangle = false},
                      stats_rank_sum_depth(count, baseline_count, risk));
    return NULL;
}
