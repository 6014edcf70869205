/* What a job will open, and why. Only the planner writes it. */
#ifndef CORE_PLAN_PLAN_H
#define CORE_PLAN_PLAN_H

#include <perfrig/sample.h>

#include "base/notices.h"
#include "job/job.h"
#include "lib/perf_format.h"
#include "machine/machine.h"
#include "machine/ranks.h"
#include "plugin/backend.h"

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
    const char *left_out;    /* the PMUs whose kind of core turned out to lack it, or NULL */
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
    ROLE_REGION = 1 << 4,    /* it times a [region], on rings of its own */
};

/* Whether the kernel may throttle a group's sampling, which stops its counters too. */
enum plan_throttling {
    THROTTLED_NEVER,
    THROTTLED_STEADILY, /* or not at all, so that a few lost records cannot hide it */
    THROTTLED_IN_BURSTS,
};

struct plan_member {
    const struct plan_event *event;
    const struct perfrig_source *source;
    struct perfrig_attr attr;
    const struct plan_event *sum; /* a second event that is made of this counter and others */
};

/* One kernel group, leader first, to be opened on each of its tasks and CPUs. */
struct plan_group {
    const struct job_group *job; /* NULL if added */
    const char *purpose;         /* why it was added beside one of the job's; or NULL */
    const char *instance;
    VEC(struct plan_member) members;
    enum plan_reach reach;
    struct cpuset cpus;
    unsigned roles;     /* enum plan_role */
    bool uses_counters; /* so the kernel may multiplex it */
    enum plan_throttling throttling;
    bool is_backward;
    uint64_t ring_bytes; /* for each CPU */
    size_t pass;
};

/* What the running kernel has turned out to lack. */
enum plan_lack {
    LACKS_KERNEL_MODE = 1 << 0,
    LACKS_LOST_FORMAT = 1 << 1,
    LACKS_BUILD_IDS = 1 << 2,
    LACKS_INHERITED_READS = 1 << 3, /* a group's readings, in the samples of new threads */
    LACKS_CGROUP = 1 << 4,          /* one for the workload, to stand in for those */
    LACKS_PRECISION = 1 << 5,       /* one event's present level, so it is not kept in `lacks` */
    LACKS_GUEST_MODE = 1 << 6,      /* the core PMU counts only with exclude_guest */
};

struct plan {
    const struct job *job;
    struct machine *machine;
    struct notices *notices;
    unsigned lacks;     /* enum plan_lack */
    struct cpuset cpus; /* online, and chosen by the job */
    uint64_t interval_ns;
    struct rank rank;
    size_t pass_count;
    bool may_count_kernel;                 /* asked only for a job with regions */
    VEC(const struct plan_event *) events; /* the job's, in order */
    VEC(const struct plan_group *) groups;
};

/* The CPUs that a source counts on. *per_socket says that each stands for its whole socket. */
struct perfrig_error *plan_source_cpus(const struct plan *plan, const struct plan_event *event,
                                       const struct perfrig_source *source, struct cpuset *cpus,
                                       bool *per_socket);

#define REGION_COUNTS 32 /* the most events that a [region] counts */

/* Why a [region] can have no count of the event; or NULL. */
const char *plan_region_why_not(const struct plan *plan, const struct plan_event *event);

/* Whether the job wants samples taken on it. */
bool plan_event_samples(const struct plan_event *event);
bool plan_group_has_event(const struct plan_group *group, const struct plan_event *event);
/* Whether the calling thread may try to read the group without a system call. */
bool plan_group_reads_in_user_mode(const struct plan *plan, const struct plan_group *group);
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

/* Its value is worked out from switch records. Its first source is its own, and the rest serve
 * that. */
static inline bool plan_event_takes_waits(const struct plan_event *event)
{
    return plan_event_is(event, PERFRIG_EVENT_PERF) && event->resolution.sources.count &&
           attr_has_mark(&event->resolution.sources.items->attr, MARK_TAKES_WAITS);
}

static inline bool plan_event_is_clock(const struct plan_event *event)
{
    return plan_event_has(event, PERFRIG_EVENT_COUNTS_ALL_MODES) &&
           plan_event_has(event, PERFRIG_EVENT_ANY_GROUP);
}

/* Whether it takes a counter of a CPU's core. */
static inline bool plan_event_is_of_cores(const struct plan_event *event)
{
    return plan_event_is(event, PERFRIG_EVENT_PERF) &&
           !plan_event_has(event, PERFRIG_EVENT_ANY_GROUP | PERFRIG_EVENT_NO_TASK);
}

static inline bool plan_event_polls_tasks(const struct plan_event *event)
{
    return event->resolution.event.domain >= PERFRIG_DOMAIN_TASK;
}

static inline bool plan_targets_tasks(const struct plan *plan)
{
    return plan->job->run.target == TARGET_WORKLOAD || plan->job->run.target == TARGET_PID ||
           plan->job->run.target == TARGET_CALLER;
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
