/* How deep into their sorted candidates the intervals reach, and how a sequence spends its risk. */
#include <math.h>

#include "stats/stats.h"

/*
 * Rank statistics are counted exactly up to these sizes. Beyond them the normal curve stands in,
 * whose tails are the heavier ones.
 */
#define MOST_EXACT_PAIRS 50
#define MOST_EXACT_PRODUCT 2500

/* ways[s] is how many of `all` equally likely outcomes give the statistic s. */
static uint64_t exact_depth(const double *ways, size_t length, double all, double risk)
{
    double tail = 0;
    size_t depth = 0;

    while (depth < length && (tail += ways[depth]) <= all * risk / 2)
        depth++;
    return depth;
}

static uint64_t normal_depth(double mean, double variance, double risk)
{
    uint64_t low = 0;
    uint64_t high = (uint64_t)mean;

    while (low < high) {
        uint64_t depth = high - (high - low) / 2;

        if (erfc((mean - ((double)depth - 0.5)) / sqrt(2 * variance)) <= risk)
            low = depth;
        else
            high = depth - 1;
    }
    return low;
}

uint64_t stats_quantile_depth(size_t count, double share, double risk)
{
    double log_chance = (double)count * log1p(-share);
    double tail = 0;
    size_t depth = 0;

    while (depth < count && risk > 0 && (tail += exp(log_chance)) <= risk / 2) {
        log_chance += log((double)(count - depth) / (double)(depth + 1) * share / (1 - share));
        depth++;
    }
    return depth;
}

uint64_t stats_signed_rank_depth(size_t count, double risk)
{
    double n = (double)count;

    if (count > MOST_EXACT_PAIRS)
        return normal_depth(n * (n + 1) / 4, n * (n + 1) * (2 * n + 1) / 24, risk);

    double ways[MOST_EXACT_PAIRS * (MOST_EXACT_PAIRS + 1) / 4 + 1] = {1};
    size_t half = count * (count + 1) / 4;
    for (size_t rank = 1; rank <= count; rank++)
        for (size_t sum = half; sum >= rank; sum--)
            ways[sum] += ways[sum - rank];
    return exact_depth(ways, half + 1, exp2(n), risk);
}

uint64_t stats_rank_sum_depth(size_t count, size_t other_count, double risk)
{
    size_t few = MIN(count, other_count);
    size_t many = MAX(count, other_count);
    double product = (double)few * (double)many;

    if (product > MOST_EXACT_PRODUCT)
        return normal_depth(product / 2, product * (double)(few + many + 1) / 12, risk);

    /* The coefficients of the product of (1 - q^(many + i)) / (1 - q^i). */
    double ways[MOST_EXACT_PRODUCT / 2 + 1] = {1};
    double all = 1;
    size_t half = few * many / 2;
    for (size_t i = 1; i <= few; i++) {
        for (size_t sum = half; sum >= many + i; sum--)
            ways[sum] -= ways[sum - many - i];
        for (size_t sum = i; sum <= half; sum++)
            ways[sum] += ways[sum - i];
        all = all * (double)(many + i) / (double)i;
    }
    return exact_depth(ways, half + 1, all, risk);
}

/* Each look comes half as many rounds again later; 4 / (k (k + 1)) from k = 4 adds up to 1. */
double stats_look_share(uint64_t rounds)
{
    uint64_t due = STATS_FIRST_LOOK;
    double k = 4;

    for (; due < rounds; due += due / 2)
        k++;
    return due == rounds ? (1 - STATS_LAST_LOOK_SHARE) * 4 / (k * (k + 1)) : 0;
}
