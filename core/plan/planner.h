/* Makes a job's plan, and alone changes it. Planning opens no counter and starts nothing. */
#ifndef CORE_PLAN_PLANNER_H
#define CORE_PLAN_PLANNER_H

#include "plan/plan.h"
#include "plugin/registry.h"

struct planner;

/* What the kernel or a backend would not open. */
struct plan_refusal {
    const struct plan_event *event; /* one of the job's; NULL if only added ones are to blame */
    enum plan_lack lack;            /* a feature that the plan could do without; or 0 */
    struct perfrig_error *reason;   /* with a lack, only LACKS_CGROUP needs one */
    const struct perfrig_source *absent; /* set if this source has no such counter at all */
};

typedef VEC(struct plan_refusal) refusal_list;

/* `needs` are the sinks'. Close it even after an error. */
struct perfrig_error *planner_open(struct registry *registry, uint32_t needs,
                                   struct planner **planner);
void planner_close(struct planner *planner);

/* It keeps its address and its events, but each call below gives it new groups. */
const struct plan *planner_plan(const struct planner *planner);

/*
 * Plans around the refusals of one try, and takes over their reasons. An event moves on to its next
 * alternative, and it is an error if a required one has none.
 */
struct perfrig_error *planner_revise(struct planner *planner, refusal_list *refusals);
/* Takes a pass, counted from 0, for each of the job's groups. */
struct perfrig_error *planner_set_passes(struct planner *planner, const size_t *passes);

#endif
