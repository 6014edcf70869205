/* Why the kernel refused an event, and what can be done about it. */
#ifndef CORE_MEASURE_COUNTERS_REFUSAL_H
#define CORE_MEASURE_COUNTERS_REFUSAL_H

#include "measure/counters/perf.h"
#include "plan/plan.h"

struct refusal {
    const struct plan *plan;
    const struct plan_group *group;
    const struct plan_member *member;
    const struct perfrig_attr *attr;
    struct perf_place place;
    int code;
};

/* The feature that the kernel minds, if the plan could do without it; or 0. With LACKS_PRECISION,
 * sets the event that must do without. */
enum plan_lack refusal_find_lack(const struct refusal *refusal, const struct plan_event **event);
/* Whether the member's PMU has no such counter, however it is asked. */
bool refusal_is_absence(const struct refusal *refusal);
/* PERFRIG_UNAVAILABLE, unless it is the machine that is in trouble. */
struct perfrig_error *refusal_explain(const struct refusal *refusal);

#endif
