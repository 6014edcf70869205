/* What a measurement found. No text is NULL unless its comment says so. */
#ifndef PERFRIG_RESULTS_H
#define PERFRIG_RESULTS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions may add to these. To tell whether a count has a value, look at its reason. */
enum perfrig_count_status {
    PERFRIG_COUNTED = 0,
    PERFRIG_SCALED = 1, /* estimated from the share of the time that it was counted */
    PERFRIG_SIMULATED = 2,
    PERFRIG_NOT_COUNTED = 3,
    PERFRIG_UNSUPPORTED = 4,
    PERFRIG_IMPLAUSIBLE = 5,
};

enum perfrig_count_flag {
    PERFRIG_COUNT_INTEGER = 1 << 0,      /* `integer` holds the value exactly */
    PERFRIG_COUNT_GAUGE = 1 << 1,        /* the last level read; never to be summed */
    PERFRIG_COUNT_MACHINE_WIDE = 1 << 2, /* includes whatever else ran on the machine */
    PERFRIG_COUNT_EXACT = 1 << 3,        /* the same on every run */
    PERFRIG_COUNT_UNTIMED = 1 << 4,      /* it may cover another time than measured_ns; no rates */
    PERFRIG_COUNT_QUIET = 1 << 5,        /* the job wants it left out of tables for people */
};

enum perfrig_direction {
    PERFRIG_LOWER_IS_BETTER = 0,
    PERFRIG_HIGHER_IS_BETTER = 1,
};

struct perfrig_count {
    const char *name;  /* as the job wrote it */
    const char *event; /* the spec that was measured, with :u where perfrig had to add it */
    const char *group;
    const char *scope; /* "total", "cpu:3", "core:0.2", "socket:0", "thread:7", ... */
    const char *unit;
    const char *reason; /* NULL when there is a value */
    double value;       /* NaN when there is none */
    uint64_t integer;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint32_t status; /* enum perfrig_count_status */
    uint32_t flags;  /* enum perfrig_count_flag */
    /* Since ABI minor 1. */
    uint32_t pass; /* of the run, from 0: counts of two passes are of two starts of the workload */
    uint32_t reserved;
};

enum perfrig_metric_flag {
    PERFRIG_METRIC_JUDGED = 1 << 0,      /* it has a threshold, and that could be evaluated */
    PERFRIG_METRIC_FLAGGED = 1 << 1,     /* it is past that */
    PERFRIG_METRIC_MIXED_TIMES = 1 << 2, /* its operands did not all cover the same time */
    PERFRIG_METRIC_QUIET = 1 << 3,       /* as for a count, unless its parent is flagged */
};

struct perfrig_metric {
    const char *name;
    const char *scope;
    const char *unit;
    const char *reason; /* NULL when there is a value */
    double value;       /* NaN when there is none */
    uint32_t better;    /* enum perfrig_direction */
    uint32_t reserved;
    /* Since ABI minor 1. */
    const char *description; /* or NULL */
    const char *parent;      /* the metric above it in a tree; or NULL */
    const char *locate;      /* the event to sample, to find it in the code; or NULL */
    uint32_t level;          /* in the tree, from 1; else 0 */
    uint32_t flags;          /* enum perfrig_metric_flag */
    uint32_t
        status; /* the least certain enum perfrig_count_status of its operands, or implausible */
    uint32_t reserved2;
};

/* The changes since the interval before it. */
struct perfrig_interval {
    uint64_t time_ns;     /* its end, from the run's start */
    uint64_t measured_ns; /* its length without pauses */
    const struct perfrig_count *const *counts;
    size_t count_count;
    const struct perfrig_metric *const *metrics;
    size_t metric_count;
};

struct perfrig_event_samples {
    const char *name;
    uint64_t count;  /* SAMPLE records */
    uint64_t period; /* the sum of their periods */
    double coverage; /* that sum over the event's true count; NaN where unknown */
};

struct perfrig_sample_totals {
    uint64_t count;
    uint64_t lost;
    uint64_t throttled;       /* times that the kernel suspended sampling */
    uint64_t unknown_records; /* skipped, being of a type that this version does not know */
    const struct perfrig_event_samples *const *events;
    size_t event_count;
    /* Since ABI minor 1. */
    uint64_t truncated_stacks;     /* samples whose stack was cut short */
    uint32_t has_truncated_stacks; /* 0 where nobody looked, so that their number is unknown */
    uint32_t reserved;
};

/* Of a region's calls, by nearest rank. Since ABI minor 1, like the next two. */
struct perfrig_latency {
    uint64_t p50_ns;
    uint64_t p90_ns;
    uint64_t p99_ns;
    uint64_t max_ns;
};

/* The calls that took more than low_ns, and at most high_ns. */
struct perfrig_bucket {
    uint64_t low_ns;
    uint64_t high_ns;
    uint64_t count;
};

enum perfrig_region_flag {
    PERFRIG_REGION_PROBED = 1 << 0, /* a [region] section defines it, and not the program */
};

/* With `per = thread`, each thread's share is listed too, as NAME/thread:TID. */
struct perfrig_region {
    const char *name;
    uint64_t calls;
    uint64_t threads;
    uint64_t wall_ns; /* summed over calls and threads */
    /* Since ABI minor 1. The members after flags are of probed regions only. */
    uint32_t flags; /* enum perfrig_region_flag */
    uint32_t reserved;
    uint64_t unmatched; /* begins without an end and ends without a begin, which are no calls */
    const struct perfrig_latency *latency; /* NULL without calls */
    /* Ascending, without the empty ones. There are eight to each doubling of the time. */
    const struct perfrig_bucket *const *histogram;
    size_t bucket_count;
    uint64_t total_ns; /* the sum of the calls' times: unlike wall_ns, with nested calls again */
    uint64_t
        probe_ns; /* the measured cost of one probe in a program; 0 if it has none, or unknown */
};

/* Some of a function's own period, which a comparison may charge to another function. */
struct perfrig_function_part {
    const char *symbol; /* the function itself; or with a callee, its caller */
    const char *library;
    const char *callee; /* by which that caller entered the C library or the kernel; or NULL */
    const char *const *inlined; /* into the symbol at that place, innermost first */
    size_t inlined_count;
    uint64_t period;
};

enum perfrig_function_flag {
    PERFRIG_FUNCTION_INLINED = 1 << 0, /* wherever it was met, so it has only a total */
    PERFRIG_FUNCTION_WAIT = 1 << 1,    /* no code, but the last frame of waits */
    /* A wait for a CPU or for a child. No caller is charged with it, not even in its total. */
    PERFRIG_FUNCTION_IMPOSED = 1 << 2,
};

struct perfrig_function {
    const char *symbol;    /* without a compiler's suffixes; "[unknown]" for all nameless code */
    const char *library;   /* the last part of its file's path; "" if unknown */
    uint64_t samples;      /* in its own code, with what was inlined there */
    uint64_t period;       /* the sum of their periods */
    uint64_t total_period; /* of the samples with it anywhere in their stack */
    const struct perfrig_function_part *const *parts;
    size_t part_count;
    uint32_t flags; /* enum perfrig_function_flag */
    uint32_t reserved;
};

enum perfrig_profile_flag {
    PERFRIG_PROFILE_EXACT = 1 << 0, /* counted by function, not sampled */
    PERFRIG_PROFILE_STACKS = 1 << 1,
};

/* One event of one run, by function. Periods times the scale are in the unit. */
struct perfrig_profile {
    const char *event; /* its name */
    const char *unit;
    double scale;
    double resolution; /* a period's variance from sampling, over that period */
    uint64_t samples;
    uint64_t period;
    uint64_t cutoff; /* no function that is left out has a larger period or total */
    const struct perfrig_function *const *functions;
    size_t function_count;
    uint32_t flags; /* enum perfrig_profile_flag */
    uint32_t reserved;
};

/* The three times add up to the part of its life that was measured. */
struct perfrig_thread_time {
    const char *name;
    int32_t pid;
    int32_t tid;
    uint64_t start_ns; /* from the run's start */
    uint64_t running_ns;
    uint64_t runnable_ns; /* waiting for a CPU */
    uint64_t blocked_ns;
};

/* Summed over all threads. */
struct perfrig_time {
    uint64_t running_ns;
    uint64_t runnable_ns;
    uint64_t blocked_ns;
    uint32_t has_wake_ups; /* if not, the time from a wake-up until it runs may count as blocked */
    uint32_t reserved;
    const struct perfrig_thread_time *const *threads; /* up to 1,000, the longest-lived first */
    size_t thread_count;
};

struct perfrig_syscall {
    const char *name;
    uint64_t calls; /* that returned */
    uint64_t errors;
    uint64_t total_ns;
};

enum perfrig_run_flag {
    PERFRIG_RUN_HAS_WALL_TIME = 1 << 0,
    PERFRIG_RUN_HAS_USAGE = 1 << 1,       /* user_ns, system_ns and max_rss_bytes are known */
    PERFRIG_RUN_HAS_EXIT_STATUS = 1 << 2, /* there was a workload, and it ended */
    PERFRIG_RUN_FAILED = 1 << 3,          /* the workload failed; left out of summaries */
    PERFRIG_RUN_TIMED_OUT = 1 << 4,
    PERFRIG_RUN_INTERRUPTED = 1 << 5,      /* a signal cut its workload or duration short */
    PERFRIG_RUN_CHILDREN_RUNNING = 1 << 6, /* some outlived the command; counted until its end */
    /* Since ABI minor 1: without PERFRIG_RUN_HAS_USAGE, some of the three may still be known. */
    PERFRIG_RUN_HAS_USER_TIME = 1 << 7,
    PERFRIG_RUN_HAS_SYSTEM_TIME = 1 << 8,
    PERFRIG_RUN_HAS_MAX_RSS = 1 << 9,
};

struct perfrig_run {
    const char *workload;
    const char *hostname;
    uint32_t repeat;
    uint32_t flags;      /* enum perfrig_run_flag */
    int32_t rank;        /* -1 outside a parallel job */
    int32_t exit_status; /* 128 + signal where one killed the workload */
    int32_t signal;      /* that signal, or 0 */
    uint32_t reserved;
    uint64_t wall_ns;
    uint64_t measured_ns; /* wall_ns without delay and pauses: `seconds` in expressions */
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t max_rss_bytes;
    const struct perfrig_count *const *counts;
    size_t count_count;
    const struct perfrig_metric *const *metrics;
    size_t metric_count;
    const struct perfrig_region *const *regions;
    size_t region_count;
    const struct perfrig_sample_totals *samples; /* NULL if nothing was sampled */
    /* Since ABI minor 1: why each was withheld. NULL if it is known, or does not apply. */
    const char *user_time_reason;
    const char *system_time_reason;
    const char *max_rss_reason;
    const struct perfrig_profile *const *profiles; /* see PERFRIG_NEED_PROFILES */
    size_t profile_count;
    /* These two are absent unless they were measured, and nothing of them was lost. */
    const struct perfrig_time *time;
    const struct perfrig_syscall *const *syscalls;
    size_t syscall_count;
};

/* One measure over a workload's repeats. Figures that cannot be given are NaN. */
struct perfrig_summary {
    const char *name;
    const char *scope;
    const char *unit;
    const char *reason; /* why n is 0; else NULL */
    uint32_t better;    /* enum perfrig_direction */
    uint32_t status;    /* the least certain enum perfrig_count_status among the values */
    uint64_t n;
    double median;
    double ci_low; /* of the median, at 95 % */
    double ci_high;
    double mean;
    double stddev;
    double min;
    double max;
    const char *baseline; /* of the ratio: a workload's label, a file's path, or NULL */
    double ratio;
    double ratio_low;
    double ratio_high;
};

/* A measure across the ranks or hosts of merged results. */
struct perfrig_spread {
    const char *name;
    const char *unit;
    const char *over;   /* "rank" or "host" */
    const char *min_at; /* the rank or host with the least */
    const char *max_at;
    uint64_t n;
    double sum; /* NaN where adding has no meaning */
    double min;
    double max;
    double imbalance; /* max / mean - 1 */
};

struct perfrig_pair {
    const char *key;
    const char *value;
};

struct perfrig_workload {
    const char *name;    /* workloads made by `vary` share it, and differ in params */
    const char *label;   /* unique: the name with its params, as in perfrig_run.workload */
    const char *command; /* with ${VAR} unexpanded; "" if there is none */
    const struct perfrig_pair *const *params;
    size_t param_count;
    const struct perfrig_run *const *runs; /* in merged results, those of every rank */
    size_t run_count;
    const struct perfrig_summary *const *summaries;
    size_t summary_count;
    /* Merged results only: each repeat summed over ranks, and how the ranks differ. */
    const struct perfrig_run *const *merged;
    size_t merged_count;
    const struct perfrig_spread *const *spreads;
    size_t spread_count;
};

enum perfrig_verdict {
    PERFRIG_VERDICT_PASS = 0,
    PERFRIG_VERDICT_FAIL = 1,
    PERFRIG_VERDICT_INCONCLUSIVE = 2,
    PERFRIG_VERDICT_ERROR = 3,
};

/* What a check judges of a measure's repeats. */
enum perfrig_statistic {
    PERFRIG_STATISTIC_MEDIAN = 0,
    PERFRIG_STATISTIC_MEAN = 1,
    PERFRIG_STATISTIC_P90 = 2,
};

enum perfrig_cause_flag {
    PERFRIG_CAUSE_NEW = 1 << 0,  /* it was never seen in the baseline */
    PERFRIG_CAUSE_GONE = 1 << 1, /* it was seen only there */
};

/* A function whose own cost in one run differs from the baseline's by more than noise. */
struct perfrig_cause {
    const char *symbol;
    const char *library; /* "" if unknown */
    const char
        *callee; /* of the C library or the kernel, if most of the change is there; or NULL */
    const char *unit;
    double delta;
    double ci_low; /* all functions' intervals hold together, at 99 % */
    double ci_high;
    double before;  /* its cost in the baseline */
    uint32_t flags; /* enum perfrig_cause_flag */
    uint32_t reserved;
};

struct perfrig_check {
    const char *name;
    const char *workload; /* its label */
    const char *scope;
    const char *measure; /* NULL for an assertion, like the baseline */
    const char *baseline;
    const char *reason;
    uint32_t verdict;  /* enum perfrig_verdict */
    uint32_t is_fatal; /* it makes the job fail */
    double ratio;      /* to the baseline; NaN where there is none, like those below */
    double ci_low;
    double ci_high;
    double tolerance;
    double confidence;
    /* Since ABI minor 1. */
    uint32_t statistic; /* enum perfrig_statistic */
    uint32_t reserved;
    const struct perfrig_cause *const *causes; /* of a failure, the largest increase first */
    size_t cause_count;
    const char *causes_event; /* whose profiles were compared; NULL if none were */
    const char *causes_note;  /* what they rest on, or why there are none; or NULL */
    double causes_share;      /* with causes: their sum over the event's whole change, or NaN */
};

/* A section of the job as it was written, with ${VAR} unexpanded. List keys may repeat. */
struct perfrig_section {
    const char *kind;
    const char *name;
    const struct perfrig_pair *const *keys;
    size_t key_count;
};

/* Where the measurement was made. Unknown texts are "". */
struct perfrig_origin {
    const char *hostname;
    const char *kernel;
    const char *cpu;
    const char *arch;
    const char *tool;       /* "perfrig 1.0.0" */
    uint64_t start_unix_ns; /* since 1970; 0 if unknown */
    uint32_t cpu_count;
    int32_t rank;        /* -1 outside a parallel job */
    uint32_t rank_count; /* 0 if unknown */
    uint32_t is_live;    /* being measured now, not read from a file */
    const char *launch;  /* the same for all ranks that were started together; NULL if unknown */
};

struct perfrig_results {
    const struct perfrig_origin *origin;
    const struct perfrig_section *const *job;
    size_t section_count;
    const struct perfrig_workload *const *workloads;
    size_t workload_count;
    const struct perfrig_check *const *checks;
    size_t check_count;
    const char *const *warnings;
    size_t warning_count;
    uint64_t seed;     /* of the order in which workloads ran */
    uint32_t complete; /* 0 if the job was cut short, or its input damaged */
    uint32_t reserved;
    /* Since ABI minor 1. */
    const struct perfrig_pair *const *tags; /* from `[run] tag`; no key repeats */
    size_t tag_count;
    /* Since ABI minor 1, and never saved: OLD of `perfrig compare`, if that is a results file. */
    const struct perfrig_results *baseline;
    uint32_t compares_recordings; /* the workloads are OLD's and then NEW's, named by their files */
    uint32_t reserved_2;
};

/* The words of the file formats. */
static inline const char *perfrig_count_status_name(uint32_t status)
{
    static const char *const names[] = {"counted",     "scaled",      "simulated",
                                        "not_counted", "unsupported", "implausible"};
    return status <= PERFRIG_IMPLAUSIBLE ? names[status] : "unknown";
}

static inline const char *perfrig_verdict_name(uint32_t verdict)
{
    static const char *const names[] = {"pass", "fail", "inconclusive", "error"};
    return verdict <= PERFRIG_VERDICT_ERROR ? names[verdict] : "unknown";
}

static inline const char *perfrig_statistic_name(uint32_t statistic)
{
    static const char *const names[] = {"median", "mean", "p90"};
    return statistic <= PERFRIG_STATISTIC_P90 ? names[statistic] : "unknown";
}

#ifdef __cplusplus
}
#endif

#endif
