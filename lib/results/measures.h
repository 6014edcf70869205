/* The measures that a run has whatever the job counts. This table is the one list of them. */
#ifndef LIB_RESULTS_MEASURES_H
#define LIB_RESULTS_MEASURES_H

#include <math.h>
#include <perfrig/results.h>
#include <stdbool.h>

enum run_measure_id {
    RUN_WALL_TIME,
    RUN_USER_TIME,
    RUN_SYSTEM_TIME,
    RUN_MAX_RSS,
    RUN_MEASURE_COUNT,
};

struct run_measure {
    const char *name;
    const char *unit;
    bool is_additive; /* over ranks; of the others, the largest stands for all */
    uint32_t flag;    /* the enum perfrig_run_flag that says that it is known */
    size_t offset;
    size_t reason_offset; /* 0 if it is never withheld */
};

#define IN_RUN(member) offsetof(struct perfrig_run, member)
static const struct run_measure run_measures[RUN_MEASURE_COUNT] = {
    [RUN_WALL_TIME] = {"wall_time", "ns", false, PERFRIG_RUN_HAS_WALL_TIME, IN_RUN(wall_ns), 0},
    [RUN_USER_TIME] = {"user_time", "ns", true, PERFRIG_RUN_HAS_USER_TIME, IN_RUN(user_ns),
                       IN_RUN(user_time_reason)},
    [RUN_SYSTEM_TIME] = {"system_time", "ns", true, PERFRIG_RUN_HAS_SYSTEM_TIME, IN_RUN(system_ns),
                         IN_RUN(system_time_reason)},
    [RUN_MAX_RSS] = {"max_rss", "bytes", false, PERFRIG_RUN_HAS_MAX_RSS, IN_RUN(max_rss_bytes),
                     IN_RUN(max_rss_reason)},
};
#undef IN_RUN

#define FOR_EACH_RUN_MEASURE(measure)                                                              \
    for (const struct run_measure *measure = run_measures;                                         \
         measure < run_measures + RUN_MEASURE_COUNT; measure++)

#define RUN_USAGE_FLAGS                                                                            \
    (PERFRIG_RUN_HAS_USER_TIME | PERFRIG_RUN_HAS_SYSTEM_TIME | PERFRIG_RUN_HAS_MAX_RSS)

static inline bool run_measure_is_known(const struct run_measure *measure,
                                        const struct perfrig_run *run)
{
    return run->flags & measure->flag ||
           (run->flags & PERFRIG_RUN_HAS_USAGE && measure->flag & RUN_USAGE_FLAGS);
}

static inline uint64_t run_measure_integer(const struct run_measure *measure,
                                           const struct perfrig_run *run)
{
    return *(const uint64_t *)(const void *)((const char *)run + measure->offset);
}

/* NaN where the run does not know. */
static inline double run_measure_value(const struct run_measure *measure,
                                       const struct perfrig_run *run)
{
    return run_measure_is_known(measure, run) ? (double)run_measure_integer(measure, run) : NAN;
}

/* Why it was withheld. NULL if it is known, or does not apply to such a run. */
static inline const char *run_measure_reason(const struct run_measure *measure,
                                             const struct perfrig_run *run)
{
    const void *reason = (const char *)run + measure->reason_offset;

    return measure->reason_offset ? *(const char *const *)reason : NULL;
}

static inline void run_measure_set(const struct run_measure *measure, struct perfrig_run *run,
                                   uint64_t value)
{
    *(uint64_t *)(void *)((char *)run + measure->offset) = value;
    if (measure->reason_offset)
        *(const char **)(void *)((char *)run + measure->reason_offset) = NULL;
    run->flags |= measure->flag;
    if ((run->flags & RUN_USAGE_FLAGS) == RUN_USAGE_FLAGS)
        run->flags |= PERFRIG_RUN_HAS_USAGE;
}

/* The reason is not copied. With NULL, the measure does not apply. */
static inline void run_measure_withhold(const struct run_measure *measure, struct perfrig_run *run,
                                        const char *reason)
{
    *(uint64_t *)(void *)((char *)run + measure->offset) = 0;
    if (measure->reason_offset)
        *(const char **)(void *)((char *)run + measure->reason_offset) = reason;
    if (run->flags & PERFRIG_RUN_HAS_USAGE && measure->flag & RUN_USAGE_FLAGS)
        run->flags = (run->flags & ~(uint32_t)PERFRIG_RUN_HAS_USAGE) | RUN_USAGE_FLAGS;
    run->flags &= ~measure->flag;
}

/* The measures in the scope of a [region] section. A job's own names hide them. */
struct region_measure {
    const char *name;
    const char *unit; /* "" for the calls; the others are of struct perfrig_latency */
    size_t offset;
};

static const struct region_measure region_measures[] = {
    {"calls", "", 0},
    {"latency_p50", "ns", offsetof(struct perfrig_latency, p50_ns)},
    {"latency_p90", "ns", offsetof(struct perfrig_latency, p90_ns)},
    {"latency_p99", "ns", offsetof(struct perfrig_latency, p99_ns)},
    {"latency_max", "ns", offsetof(struct perfrig_latency, max_ns)},
};

#define FOR_EACH_REGION_MEASURE(measure)                                                           \
    for (const struct region_measure *measure = region_measures;                                   \
         measure < region_measures + sizeof(region_measures) / sizeof(*measure); measure++)

#define REGION_WITHOUT_CALLS "the region had no calls"

/* NaN for a region that a program marks, and for the latency of one without calls. */
static inline double region_measure_value(const struct region_measure *measure,
                                          const struct perfrig_region *region)
{
    const char *latency = (const char *)region->latency;

    if (!(region->flags & PERFRIG_REGION_PROBED))
        return NAN;
    if (!*measure->unit)
        return (double)region->calls;
    return latency ? (double)*(const uint64_t *)(const void *)(latency + measure->offset) : NAN;
}

#endif
