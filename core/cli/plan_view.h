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

/* The job's events in order, then those that were added. */
struct perfrig_error *plan_entries(const struct plan *plan, struct arena *arena,
                                   entry_list *entries);
const char *plan_entry_kind(const struct plan_entry *entry);

/* The attr's fields that are not 0, by the kernel's names. NULL without memory. */
json_t *plan_attr_json(const struct perfrig_attr *attr);
struct perfrig_error *plan_print_json(const struct plan *plan, const entry_list *entries);
struct perfrig_error *plan_print_text(const struct plan *plan, const entry_list *entries);

#endif
