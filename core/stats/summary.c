#include <math.h>

#include "stats/sort.h"
#include "stats/stats.h"

struct stats_quantile stats_quantile(double *values, size_t count, double share, double risk)
{
    double position = share * (double)(count - 1), part = position - floor(position);
    uint64_t below = stats_quantile_depth(count, share, risk);
    uint64_t above = stats_quantile_depth(count, 1 - share, risk);

    sort_doubles(values, count);

    double left = values[(size_t)position], right = values[(size_t)ceil(position)];
    return (struct stats_quantile){
        .estimate = left == right ? left : left * (1 - part) + right * part,
        .low = below && above ? values[below - 1] : NAN,
        .high = below && above ? values[count - above] : NAN,
    };
}

struct stats_summary stats_summarise(double *values, size_t count, double risk)
{
    struct stats_summary summary = {NAN, NAN, NAN, NAN, NAN, NAN, NAN};

    if (!count)
        return summary;

    struct stats_quantile median = stats_quantile(values, count, 0.5, risk);
    summary.median = median.estimate;
    summary.low = median.low;
    summary.high = median.high;
    summary.min = values[0];
    summary.max = values[count - 1];

    /* Sums are taken around the median, so that large, nearly equal counts lose no digits. */
    double offset = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        offset += values[i] - summary.median;
    offset /= (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(values[i] - summary.median - offset, 2);
    summary.mean = summary.median + offset;
    if (count > 1)
        summary.stddev = sqrt(squares / (double)(count - 1));
    return summary;
}
