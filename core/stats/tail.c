/* Ratios of means and of percentiles, which see the few bad runs that a median ignores. */
#include <math.h>

#include "lib/student.h"
#include "stats/stats.h"

/* Of an estimate's relative error. */
struct cumulants {
    double second;
    double third;
};

static void add_deviation(struct cumulants *sum, double deviation, size_t count)
{
    double n = (double)count;

    sum->second += pow(deviation, 2) / (n * (n - 1));
    sum->third += pow(deviation, 3) / (n * (n - 1) * (n - 2));
}

static double mean_of(const double *values, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static double deviation(double value, double mean)
{
    return mean > 0 ? value / mean - 1 : 0;
}

struct stats_ratio stats_mean_ratio(const double *values, size_t count, const double *baseline,
                                    size_t baseline_count, bool is_paired, double risk)
{
    double mean = mean_of(values, count), baseline_mean = mean_of(baseline, baseline_count);
    struct stats_ratio ratio = {stats_divide(mean, baseline_mean), NAN, NAN};
    size_t fewer = MIN(count, baseline_count);
    struct cumulants error = {0};

    if (fewer < STATS_FEWEST_FOR_MEAN || risk <= 0)
        return ratio;
    for (size_t i = 0; i < count; i++) {
        double partner = is_paired ? deviation(baseline[i], baseline_mean) : 0;

        add_deviation(&error, deviation(values[i], mean) - partner, count);
    }
    for (size_t i = 0; i < baseline_count && !is_paired; i++)
        add_deviation(&error, -deviation(baseline[i], baseline_mean), baseline_count);

    double t = student_limit(fewer - 1, risk);
    double margin = t * sqrt(error.second);
    /* Cornish and Fisher's term: a long tail on one side hides more of the mean on that side. */
    double skew = margin > 0 ? (2 * t * t + 1) / 6 * error.third / error.second : 0;

    /* Against nothing but zeros, all rests on whether the other mean can be told from 0. */
    if ((mean > 0) != (baseline_mean > 0) && margin >= 1)
        return (struct stats_ratio){ratio.estimate, 0, INFINITY};
    ratio.low = ratio.estimate * exp(fmin(skew, 0) - margin);
    ratio.high = ratio.estimate * exp(fmax(skew, 0) + margin);
    return ratio;
}

/* The logarithmic distance between two values, of which either may be 0. */
static double reach(double larger, double smaller)
{
    return log(stats_divide(larger, smaller));
}

struct stats_ratio stats_quantile_ratio(struct stats_quantile value, struct stats_quantile baseline)
{
    struct stats_ratio ratio = {stats_divide(value.estimate, baseline.estimate), NAN, NAN};

    if (isnan(value.low) || isnan(baseline.low))
        return ratio;
    if (value.low > 0 && baseline.low > 0) {
        double down =
            hypot(reach(value.estimate, value.low), reach(baseline.high, baseline.estimate));
        double up =
            hypot(reach(value.high, value.estimate), reach(baseline.estimate, baseline.low));

        return (struct stats_ratio){ratio.estimate, ratio.estimate / exp(down),
                                    ratio.estimate * exp(up)};
    }
    return (struct stats_ratio){ratio.estimate, stats_divide(value.low, baseline.high),
                                stats_divide(value.high, baseline.low)};
}
