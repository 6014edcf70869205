/* Summaries and comparisons that assume no distribution. docs/ci.md explains the method. */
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

/* 0 / 0 counts as 1, and anything else over 0 as infinite. */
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

/*
 * An interval runs from the k-th least of its candidates to the k-th greatest. These give k, or 0
 * if even the extremes miss too often.
 */
uint64_t stats_sign_depth(size_t count, double risk);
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
