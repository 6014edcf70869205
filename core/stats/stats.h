/* Summaries and comparisons of repeated runs. docs/reference/ci.md explains the method. */
#ifndef CORE_STATS_STATS_H
#define CORE_STATS_STATS_H

#include "base/error.h"

/* Figures that the values are too few for are NaN. */
struct stats_summary {
    double median;
    double low; /* the median's interval */
    double high;
    double mean;
    double stddev;
    double min;
    double max;
};

/* Throughout, `risk` is the chance that an interval misses: 0.05 for 95 % confidence. */

/* Sorts the values. */
struct stats_summary stats_summarise(double *values, size_t count, double risk);

/* The value that a share of the runs stay within. Both ends are NaN if either is unknown. */
struct stats_quantile {
    double estimate;
    double low;
    double high;
};

/* Sorts the values, of which there is at least one. */
struct stats_quantile stats_quantile(double *values, size_t count, double share, double risk);

/* 0 / 0 counts as 1, and anything else over 0 as infinite. */
static inline double stats_divide(double value, double baseline)
{
    return value == baseline ? 1 : value / baseline;
}

struct stats_ratio {
    double estimate;
    double low; /* NaN where the values are too few, like high */
    double high;
};

/* These take at least one value on each side, and none that is negative. */

/* values[i] and baseline[i] were measured side by side, in random order. */
struct perfrig_error *stats_paired_ratio(const double *values, const double *baseline, size_t count,
                                         double risk, struct stats_ratio *ratio);
struct perfrig_error *stats_unpaired_ratio(const double *values, size_t count,
                                           const double *baseline, size_t baseline_count,
                                           double risk, struct stats_ratio *ratio);

/* With `is_paired`, the counts are equal and the values were measured side by side. */
struct stats_ratio stats_mean_ratio(const double *values, size_t count, const double *baseline,
                                    size_t baseline_count, bool is_paired, double risk);
#define STATS_FEWEST_FOR_MEAN 5
/* Joins two intervals by Zou and Donner's rule, on logarithms. */
struct stats_ratio stats_quantile_ratio(struct stats_quantile value,
                                        struct stats_quantile baseline);

/*
 * An interval runs from the k-th least of its candidates to the k-th greatest. These give k, or 0
 * if even the extremes miss too often.
 */
/* This one is for the low end of a quantile; its high end is that of 1 - share. */
uint64_t stats_quantile_depth(size_t count, double share, double risk);
uint64_t stats_signed_rank_depth(size_t count, double risk);
uint64_t stats_rank_sum_depth(size_t count, size_t other_count, double risk);

/*
 * A test that may stop early splits its risk among its looks at the data. This is the share of the
 * look after that many rounds, or 0 if none is due. All shares and the last one add up to 1.
 */
double stats_look_share(uint64_t rounds);
#define STATS_FIRST_LOOK 10
#define STATS_LAST_LOOK_SHARE 0.5 /* for when time runs out */

#endif
