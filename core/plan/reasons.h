/* Gathers the events that fail for the same reason, so that it is given once. */
#ifndef CORE_PLAN_REASONS_H
#define CORE_PLAN_REASONS_H

#include "plan/plan.h"

struct shared_reason {
    const char *reason;
    const struct plan_event *first;
    struct buffer names; /* with commas between */
    size_t count;
};

/* In the order in which the reasons first came. A zeroed one is empty. */
struct shared_reasons {
    VEC(struct shared_reason);
};

/* The reason is not copied. */
struct perfrig_error *shared_reasons_add(struct shared_reasons *reasons,
                                         const struct plan_event *event, const char *reason);
void shared_reasons_free(struct shared_reasons *reasons);

#endif
