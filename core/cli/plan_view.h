/* A plan as a flat list of attrs, for both forms of `perfrig plan`. */
#ifndef CORE_CLI_PLAN_VIEW_H
#define CORE_CLI_PLAN_VIEW_H

#include <jansson.h>

#include "plan/plan.h"

/* One attr on one PMU instance; or one source of an event that perf does not count. */
struct plan_entry {
    const struct plan_event *event;
    const struct perfrig_source *source;
    const struct plan_group *group; /* NULL unless it is a perf event, like the member */
    const struct plan_member *member;
    const char *purpose; /* why the planner added it; or NULL */
    size_t group_number;
    struct cpuset cpus; /* empty if it is not bound to CPUs */
};

typedef VEC(struct plan_entry) entry_list;

/* A metric that is computed. */
struct plan_metric {
    const char *name;
    const char *text;   /* of its expression, with ${VAR} unexpanded */
    string_list groups; /* that its counts are to come from */
};

struct plan_view {
    const struct plan *plan;
    entry_list entries; /* the job's events in order, then those that were added */
    VEC(struct plan_metric) metrics;
};

struct perfrig_error *plan_view_make(const struct plan *plan, struct arena *arena,
                                     struct plan_view *view);
const char *plan_entry_kind(const struct plan_entry *entry);

/* The attr's fields that are not 0, by the kernel's names. NULL without memory. */
json_t *plan_attr_json(const struct perfrig_attr *attr);
struct perfrig_error *plan_print_json(const struct plan_view *view);
struct perfrig_error *plan_print_text(const struct plan_view *view);

#endif
