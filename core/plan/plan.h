/* What a job will open, and why. Planning opens no counter and starts nothing. */
#ifndef CORE_PLAN_PLAN_H
#define CORE_PLAN_PLAN_H

#include "machine/ranks.h"
#include "plugin/registry.h"

/* An event of the job in one of its groups, or one that the planner added. */
struct plan_event {
    const char *name;
    const struct job_group *group; /* NULL for the side band */
    const struct job_event *job;   /* NULL if added */
    const char *purpose;           /* why it was added */
    size_t index;                  /* in plan->events */
    size_t alternative;
    struct spec spec;
    const char *measured; /* the spec as it is really measured */
    struct perfrig_resolution resolution;
    uint64_t attr_flags; /* what its modifiers come to */
    unsigned precise;
    bool is_narrowed;        /* to user mode, for want of permission */
    bool is_machine_wide;    /* counts for CPUs, though the job's target is something smaller */
    bool covers_host;        /* that, or in a parallel job the target is the whole system */
    bool is_unsupported;     /* no alternative is left */
    bool is_left_to_another; /* rank on this host; it is then unsupported here, and not missed */
    const char *passed_over; /* why earlier alternatives were not taken, or NULL */
    const char *remedy;      /* for the last of them, or NULL */
    size_t pass;
};

enum plan_reach {
    REACH_TASK,         /* the target's tasks, wherever they run */
    REACH_TASK_ON_CPUS, /* the same, opened once for each CPU */
    REACH_CGROUP,
    REACH_CPUS,
};

enum plan_role {
    ROLE_COUNT = 1 << 0,     /* its counts are the results */
    ROLE_SAMPLE = 1 << 1,    /* it writes to the ring of its sampling policy */
    ROLE_SIDE_BAND = 1 << 2, /* it reports mappings and task names */
    ROLE_CLOCK = 1 << 3,     /* it tells how long the target ran on each CPU */
};

/* Whether the kernel may throttle a group's sampling, which stops its counters too. */
enum plan_throttling {
    THROTTLED_NEVER,
    THROTTLED_STEADILY, /* or not at all, so that a few lost records cannot hide it */
    THROTTLED_IN_BURSTS,
};

struct plan_member {
    struct plan_event *event;
    const struct perfrig_source *source;
    struct perfrig_attr attr;
};

/* One kernel group, leader first, to be opened on each of its tasks and CPUs. */
struct plan_group {
    const struct job_group *job; /* NULL if added */
    const char *instance;
    VEC(struct plan_member) members;
    enum plan_reach reach;
    struct cpuset cpus;
    unsigned roles;     /* enum plan_role */
    bool uses_counters; /* so the kernel may multiplex it */
    bool is_twin;       /* it counts for a sampling group that cannot */
    enum plan_throttling throttling;
    bool is_backward;
    uint64_t ring_bytes; /* for each CPU */
    size_t pass;
};

/* How sampled groups with member readings follow a target that makes threads and children. */
enum plan_following {
    FOLLOW_BY_INHERITING,
    FOLLOW_BY_CGROUP,
    FOLLOW_FIRST_TASKS,
};

/* What the running kernel has turned out to lack. */
enum plan_lack {
    LACKS_KERNEL_MODE = 1 << 0,
    LACKS_LOST_FORMAT = 1 << 1,
    LACKS_BUILD_IDS = 1 << 2,
};

/* Whether this rank counts something that others on its host would count too. */
struct plan_claim {
    bool is_asked;
    int fd; /* -1 unless it does */
};

struct plan {
    struct arena arena;
    struct registry *registry;
    const struct job *job;
    struct machine *machine;
    struct notices *notices;
    uint32_t needs;        /* of the sinks */
    unsigned asked_access; /* bits by enum machine_access, like the next: asking costs files */
    unsigned allowed_access;
    unsigned lacks; /* enum plan_lack */
    enum plan_following following;
    struct cpuset cpus; /* online, and chosen by the job */
    uint64_t interval_ns;
    struct rank rank;
    struct plan_claim machine_claim, target_claim;
    VEC(struct plan_event *) events; /* the job's, in order */
    VEC(struct plan_group *) groups;
};

struct perfrig_error *plan_open(struct registry *registry, uint32_t needs, struct plan **plan);
void plan_close(struct plan *plan);

/*
 * The kernel or a backend refused the event for this reason, which is taken over. Moves to its next
 * alternative, if any. Call plan_regroup afterwards, which fails if a required event has none.
 */
struct perfrig_error *plan_refuse(struct plan *plan, struct plan_event *event,
                                  struct perfrig_error *reason);
/* Makes the groups anew, after a refusal or a change to lacks, following or an event's precise. */
struct perfrig_error *plan_regroup(struct plan *plan);

/* The CPUs that a source counts on. *per_socket says that each stands for its whole socket. */
struct perfrig_error *plan_source_cpus(struct plan *plan, const struct plan_event *event,
                                       const struct perfrig_source *source, struct cpuset *cpus,
                                       bool *per_socket);

/* Whether the job wants samples taken on it. */
bool plan_event_samples(const struct plan_event *event);
/* The spec that is measured, with the modifier u added. NULL without memory. */
const char *plan_event_narrowed(const struct plan_event *event, struct arena *arena);

static inline bool plan_event_has(const struct plan_event *event, uint32_t flags)
{
    return event->resolution.event.flags & flags;
}

static inline bool plan_event_is(const struct plan_event *event, enum perfrig_event_kind kind)
{
    return !event->is_unsupported && event->resolution.event.kind == kind;
}

static inline bool plan_targets_tasks(const struct plan *plan)
{
    return plan->job->run.target == TARGET_WORKLOAD || plan->job->run.target == TARGET_PID;
}

static inline bool plan_group_follows_tasks(const struct plan_group *group)
{
    return group->reach == REACH_TASK || group->reach == REACH_TASK_ON_CPUS;
}

static inline bool plan_event_wants_most_precise(const struct plan_event *event)
{
    return (event->spec.precise ?: event->group->sampling->precise) == PRECISE_MAX;
}

static inline bool plan_member_samples(const struct plan_member *member)
{
    return member->attr.sample_period != 0;
}

#endif
