/* Where the level of a noisy series moves. docs/reference/trend.md explains the method. */
#ifndef CORE_STATS_SHIFTS_H
#define CORE_STATS_SHIFTS_H

#include "base/error.h"
#include "lib/vec.h"

struct stats_shift {
    bool is_gradual;
    size_t first; /* the last value at the old level */
    size_t last;  /* the first at the new one */
    double before;
    double after;
};
typedef VEC(struct stats_shift) stats_shift_list;

/*
 * Adds the shifts of finite values, in order, and gives each value's level. `risk` is the chance of
 * finding any in a series that has none.
 */
struct perfrig_error *stats_find_shifts(struct arena *arena, const double *values, size_t count,
                                        double risk, double *levels, stats_shift_list *shifts);

#endif
