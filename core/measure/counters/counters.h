/* A plan's counters, open for one pass of one run. */
#ifndef CORE_MEASURE_COUNTERS_COUNTERS_H
#define CORE_MEASURE_COUNTERS_COUNTERS_H

#include "measure/counters/perf.h"
#include "measure/counters/polled.h"
#include "plan/planner.h"

/* One kernel group, open on one task or CPU. */
struct open_group {
    const struct plan_group *group;
    int tid; /* 0 unless it follows a task */
    int cpu;
    bool is_own_share; /* an extra copy that counts this thread without its children */
    bool has_false_times;
    bool is_on;
    bool needs_switch_again;
    bool is_held;               /* kept off by a rate budget */
    int *fds;                   /* one for each member, like those below */
    struct perfrig_attr *attrs; /* as opened, where a backend has changed one; else NULL */
    struct perf_value *values;
    struct counter_totals *totals;
    struct perf_reading reading;
    uint64_t read_at_ns;
    const struct open_group *clock; /* how long its task ran on its CPU; or NULL */
    uint64_t waited_ns;             /* the part of that in which it had no counters */
};

static inline bool open_group_starts_on_exec(const struct open_group *opened)
{
    return opened->group->members.items[0].attr.flags & PERFRIG_ATTR_ENABLE_ON_EXEC;
}

struct counters {
    struct arena *arena;
    const struct plan *plan;
    size_t pass;
    VEC(struct open_group *) groups;
    struct polled_set polled;
    VEC(struct counter_totals *) totals; /* those that make the results */
    uint64_t read_period_ns;             /* 0 if none of them wraps */
    const char *attach_doubt;            /* why the tasks' counts may miss a thread; or NULL */
    bool has_new_cpu;                    /* one has come online that nothing was opened on */
    bool is_untimed[2];                  /* by span: switching took a large part of it */
    bool is_on;
    uint64_t switch_again_ns; /* when counters_switch_again() is due; or 0 */
    uint64_t switch_gap_ns;
};

#define ALL_PASSES SIZE_MAX
#define MOST_SWITCHING_PERCENT 2

static inline bool switching_spoils_rates(uint64_t switching_ns, uint64_t length_ns)
{
    return switching_ns > length_ns / 100 * MOST_SWITCHING_PERCENT;
}

static inline bool counters_has_pass(const struct counters *counters, size_t pass)
{
    return counters->pass == ALL_PASSES || counters->pass == pass;
}

/*
 * Opens everything, switched off. Where the kernel refuses something, the planner is told, and its
 * new plan is tried. Close the counters even after an error.
 */
struct perfrig_error *counters_open(struct planner *planner, struct target *target, size_t pass,
                                    struct arena *arena, struct counters *counters);
void counters_close(struct counters *counters);

/* Starts the side band, and notes which groups the workload's exec will start. */
struct perfrig_error *counters_prepare(struct counters *counters);
/* Whether the workload's exec starts them all, so that they cover just its life. */
bool counters_follow_exec(const struct counters *counters);
struct perfrig_error *counters_switch(struct counters *counters, bool on);
/*
 * A task that is being made during a switch can keep the old state, and hands it on to all that it
 * starts. The kernel does not tell, so a switch is repeated a few times at growing distances.
 */
struct perfrig_error *counters_switch_again(struct counters *counters);
/* Keeps a policy's sampling groups off, or lets them follow the others again. */
struct perfrig_error *counters_hold(struct counters *counters, const struct job_sampling *sampling,
                                    bool held);
/* Brings the totals up to date. */
struct perfrig_error *counters_read(struct counters *counters);
void counters_end_interval(struct counters *counters);

#endif
