/* A profile's stacks, joined by name from one function outwards or inwards. */
#ifndef COMMON_PROFILE_CALL_TREE_H
#define COMMON_PROFILE_CALL_TREE_H

#include "common/profile/profile.h"
#include "common/render/grid.h"

struct call_tree_view {
    /* The functions to start from; with NULL, the stacks' own ends. */
    bool (*is_start)(void *context, const struct perfrig_symbol *symbol);
    void *context;
    bool goes_up;
    double least_share; /* of the samples in the tree; smaller branches are only summed */
    size_t most_depth;  /* 0 for any */
};

/* Adds headings and a row for each call. The series needs PROFILE_TREE. Shares are of all of it. */
struct perfrig_error *call_tree_fill_grid(const struct profile *profile,
                                          const struct profile_series *series,
                                          const struct call_tree_view *view, struct grid *grid);

#endif
