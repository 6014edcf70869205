/* The planner's state, and the steps of planning in order. Private to this folder. */
#ifndef CORE_PLAN_STEPS_H
#define CORE_PLAN_STEPS_H

#include "plan/plan.h"
#include "plugin/route.h"

/* Whether this rank counts something that others on its host would count too. */
struct claim {
    bool is_asked;
    int fd; /* -1 unless it does */
};

struct planner {
    struct plan plan;
    struct arena arena;
    struct registry *registry;
    uint32_t needs;
    unsigned asked_access; /* bits by enum machine_access, like the next: asking costs files */
    unsigned allowed_access;
    enum job_callchain auto_callchain; /* none until it is needed */
    struct claim machine_claim, target_claim;
};

static inline struct perfrig_error *route_event(struct planner *planner, struct plan_event *event)
{
    return route_spec(planner->registry, &event->spec, &planner->arena, &event->resolution);
}

/* Fits a resolved event to the job and to our permissions, or says why it cannot be used. */
struct perfrig_error *fit_event(struct planner *planner, struct plan_event *event);
/* machine_allows, asked once. */
struct perfrig_error *fit_allows(struct planner *planner, enum machine_access access,
                                 bool *allowed);

/* In a parallel job, leaves a fitted event to another rank if that counts the same. */
struct perfrig_error *share_event(struct planner *planner, struct plan_event *event);

/* Adds the kernel groups for one of the job's. *misfit is set where one event is to blame. */
struct perfrig_error *split_group(struct planner *planner, const struct job_group *job,
                                  const struct plan_event **misfit);

/* Chooses the group's reach and fills in its attrs for counting. */
void attrs_for_counting(const struct plan *plan, struct plan_group *group);
/* The policy's callchain, with `auto` and the sinks' needs worked out. */
struct perfrig_error *choose_callchain(struct planner *planner, const struct job_sampling *sampling,
                                       bool is_of_waits, enum job_callchain *callchain);
/* Makes a counting group sample. It loses ROLE_COUNT if its own counts would be wrong. */
struct perfrig_error *attrs_for_sampling(struct planner *planner, struct plan_group *group);

/* Adds a group for each [region] section. */
struct perfrig_error *add_region_groups(struct planner *planner);

/* Adds the side band and the per-CPU clock, where the other groups call for them. */
struct perfrig_error *add_service_groups(struct planner *planner);

#endif
