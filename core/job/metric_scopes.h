/* The counts that metrics are computed from, sorted by scope and name. */
#ifndef CORE_JOB_METRIC_SCOPES_H
#define CORE_JOB_METRIC_SCOPES_H

#include "base/error.h"
#include "lib/arena.h"
#include "lib/map.h"
#include "lib/results/measures.h"
#include "lib/vec.h"

#define REGION_PREFIX "region:"

struct metric_input {
    const struct perfrig_count *const *counts;
    size_t count_count;
    double seconds; /* NaN where they would mislead */
    /* For a whole run: its times, memory and regions, and the metrics that it brings. */
    const struct perfrig_run *run;
};

typedef VEC(const struct perfrig_metric *) metric_list;

typedef VEC(const struct perfrig_count *) scope_count_list;

struct scope {
    const char *name;
    struct map counts; /* by name: a scope_count_list, with one for each group */
    metric_list brought;
    const struct perfrig_region *region;
    bool is_untimed;
};

/* A zeroed one is empty. */
struct scopes {
    struct arena arena;
    VEC(struct scope *) all;
    struct map by_name;
};

/* Empties them first. */
struct perfrig_error *scopes_sort(struct scopes *scopes, const struct metric_input *input);
void scopes_free(struct scopes *scopes);
/* Adds the scope if it is new. NULL without memory, as when the name is NULL. */
struct scope *scopes_named(struct scopes *scopes, const char *name);

/* Of the counts of that name: one with a value, and of those the one in the group. */
const struct perfrig_count *scope_find_count(const struct scope *scope, const char *name,
                                             const char *group);
const struct perfrig_metric *scope_find_brought(const struct scope *scope, const char *name);
/* Whether the group has a value for each of the names that are events. */
bool scope_group_has_all(const struct scope *scope, const char *group, const string_list *names);
/* The group with a value for the most of `first`, and among those for the most of `all`. */
const char *scope_best_group(const struct scope *scope, const string_list *first,
                             const string_list *all);

#endif
