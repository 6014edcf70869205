/* Sorting, for this folder. */
#ifndef CORE_STATS_SORT_H
#define CORE_STATS_SORT_H

#include <stdlib.h>

static inline int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;

    return (a > b) - (a < b);
}

static inline void sort_doubles(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare_doubles);
}

#endif
