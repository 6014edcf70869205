/* The steps of planning, in order. */
#ifndef CORE_PLAN_STEPS_H
#define CORE_PLAN_STEPS_H

#include "plan/plan.h"

/* Asks the backends, in their order, for the spec. */
struct perfrig_error *route_spec(struct plan *plan, const struct spec *spec,
                                 struct perfrig_resolution *resolution);

/* Fits a resolved event to the job and to our permissions, or says why it cannot be used. */
struct perfrig_error *fit_event(struct plan *plan, struct plan_event *event);

/* machine_allows, asked once. */
struct perfrig_error *fit_allows(struct plan *plan, enum machine_access access, bool *allowed);

/* In a parallel job, leaves a fitted event to another rank if that counts the same. */
struct perfrig_error *share_event(struct plan *plan, struct plan_event *event);
void share_release(struct plan *plan);

/*
 * Adds the kernel groups for one of the job's groups, whose events are given. *misfit is set, with
 * the error, where one event is to blame.
 */
struct perfrig_error *split_group(struct plan *plan, struct plan_event *const *events, size_t count,
                                  struct plan_event **misfit);

/* Chooses the group's reach and fills in its attrs for counting. */
void attrs_for_counting(const struct plan *plan, struct plan_group *group);

/* Turns a counting group into a sampling one. *needs_twin: its own counts would be wrong. */
struct perfrig_error *attrs_for_sampling(struct plan *plan, struct plan_group *group,
                                         bool *needs_twin);

/* Adds the side band and the per-CPU clock, where the other groups call for them. */
struct perfrig_error *add_service_groups(struct plan *plan);

#endif
