#include <math.h>

#include "stats/sort.h"
#include "stats/stats.h"

struct stats_summary stats_summarise(double *values, size_t count, double risk)
{
    struct stats_summary summary = {NAN, NAN, NAN, NAN, NAN, NAN, NAN};

    if (!count)
        return summary;
    sort_doubles(values, count);
    summary.min = values[0];
    summary.max = values[count - 1];
    summary.median = values[(count - 1) / 2] / 2 + values[count / 2] / 2;

    uint64_t depth = stats_sign_depth(count, risk);
    if (depth) {
        summary.low = values[depth - 1];
        summary.high = values[count - depth];
    }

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
