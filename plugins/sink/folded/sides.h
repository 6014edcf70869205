/* Finds the libraries whose names one of two call trees lacks, as the `diff` sink does. */
#ifndef SINK_FOLDED_SIDES_H
#define SINK_FOLDED_SIDES_H

#include "common/profile/profile.h"
#include "lib/profile/matching.h"

/* A zeroed one is empty. */
struct sides {
    struct matching matching;
    const struct profile_series *series[SIDE_COUNT];
    profiled_runs runs[SIDE_COUNT];
    VEC(const struct nameless_library *) cut; /* those in which their side's stacks end */
    struct names names;
    struct buffer scratch;
    struct arena arena;
};

/* Add both sides, and then match them. False without memory. */
bool sides_add(struct sides *sides, enum side side, const struct profile_series *series,
               size_t runs);
bool sides_match(struct sides *sides);
/* As matching_find_nameless. Without memory it sets matching.failed. */
const struct nameless_library *sides_find_nameless(struct sides *sides,
                                                   const struct profile_node *node);
bool sides_are_cut_at(const struct sides *sides, const struct nameless_library *nameless);
void sides_free(struct sides *sides);

#endif
