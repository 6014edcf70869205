/* Opens a plan's groups on tasks and CPUs. */
#ifndef CORE_MEASURE_COUNTERS_OPEN_GROUPS_H
#define CORE_MEASURE_COUNTERS_OPEN_GROUPS_H

#include "measure/counters/counters.h"

/* One try at the whole plan. It goes on past a refusal, to learn of the others too. */
struct attempt {
    struct counters *counters;
    struct target *target;
    refusal_list refusals;
    bool has_lack; /* so the plan will change, and the rest need not be tried */
    bool group_failed;
};

/* Keeps a refusal for the planner. Returns its reason instead, if no other plan could help. */
struct perfrig_error *attempt_refuse(struct attempt *attempt, struct plan_refusal refusal);

/* The groups that count for CPUs or a cgroup. */
struct perfrig_error *open_groups_add_on_cpus(struct attempt *attempt);
/* The groups that follow tasks; or their copies that count the thread without its children. */
struct perfrig_error *open_groups_add_on_thread(struct attempt *attempt, int tid,
                                                bool is_own_share);
#define ALL_THREADS (-1)
/* That also takes the groups away from the threads that have inherited them. */
void open_groups_close_on_thread(struct counters *counters, int tid);
void open_groups_close(struct counters *counters);

#endif
