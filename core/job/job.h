/* A job: validated, with variables expanded, defaults filled in and names linked. */
#ifndef CORE_JOB_JOB_H
#define CORE_JOB_JOB_H

#include <perfrig/results.h>

#include "base/cpuset.h"
#include "base/notices.h"
#include "expr/expr.h"
#include "job/spec.h"
#include "lib/vec.h"

/* Throughout, `place` is "job.ini:12" or "-e", texts not given are NULL and times are 0. */

enum job_target {
    TARGET_WORKLOAD,
    TARGET_SYSTEM,
    TARGET_PID,
    TARGET_CGROUP,
    TARGET_CALLER /* the thread that calls the library, and none that it starts */
};
enum job_per {
    PER_TOTAL,
    PER_CPU,
    PER_CORE,
    PER_SOCKET,
    PER_THREAD,
    PER_INSTANCE
};
enum job_multiplex {
    MULTIPLEX_SCALE,
    MULTIPLEX_PASSES,
    MULTIPLEX_FORBID,
    MULTIPLEX_DRILL
};

typedef VEC(struct perfrig_pair) pair_list;

struct job_run {
    const char *place;
    uint64_t repeat; /* 0 for auto */
    uint64_t warmup;
    uint64_t budget_ns; /* auto always has one */
    bool has_seed;
    uint64_t seed;
    uint64_t interval_ns;
    uint64_t delay_ns;
    uint64_t duration_ns; /* counted from the end of the delay */
    const char *control;
    bool paused;
    enum job_target target;
    int pid;
    const char *helper; /* with TARGET_PID, in place of the pid: the name of a [helper] */
    const char *cgroup;
    const struct cpuset *cpus; /* NULL for all */
    enum job_per per;
    enum job_multiplex multiplex;
    string_list metrics; /* of backends, by their names or those of their groups */
    string_list optional_metrics;
    string_list plugin_path;
    pair_list tags; /* a key may repeat */
};

static inline bool job_takes_passes(const struct job_run *run)
{
    return run->multiplex == MULTIPLEX_PASSES || run->multiplex == MULTIPLEX_DRILL;
}

/* A workload, one for each combination of `vary`, or a helper. */
struct job_workload {
    const char *place;
    const char *name;
    const char *label;   /* "sort[threads=4]", or just the name */
    const char *command; /* for display, with ${VAR} unexpanded */
    VEC(struct perfrig_pair) params;
    const char *const *argv;    /* ends in NULL; with `shell = yes`, /bin/sh -c ... */
    const char *const *prepare; /* likewise, or NULL */
    const char *const *ready;   /* likewise */
    const char *cwd;
    string_list env; /* K=V */
    const struct cpuset *pin;
    const char *user;
    uint64_t timeout_ns;
    const char *stdin_path;
    const char *stdout_path;
    const char *stderr_path;
    int expect_status;
};

enum job_callchain {
    CALLCHAIN_NONE,
    CALLCHAIN_FP,
    CALLCHAIN_DWARF,
    CALLCHAIN_LBR,
    CALLCHAIN_AUTO
};

struct job_sampling {
    const char *place;
    const char *name;
    uint64_t period; /* exactly one of these two is not 0 */
    uint64_t frequency;
    bool by_each;
    uint64_t fields; /* PERFRIG_FIELD_*, as written or the default; the planner adds the rest */
    enum job_callchain callchain;
    bool has_callchain;
    uint64_t stack_bytes;  /* 0 lets the planner choose */
    uint64_t branches;     /* the kernel's branch_sample_type */
    unsigned precise;      /* 0 to 3, or PRECISE_MAX */
    uint64_t buffer_bytes; /* 0 lets the planner choose */
    bool overwrite;
    const struct expr *trigger;
    uint64_t holdoff_ns;
    uint64_t max_rate;
    bool has_max_lost;
    uint64_t max_lost;     /* a number of samples, */
    double max_lost_share; /* or, if above 0, a share of them */
};

struct job_event {
    const char *place;
    const char *name; /* of its [event] section, or the spec as written */
    VEC(struct spec) alternatives;
    bool required; /* by its group, or by a metric */
};

struct job_group {
    const char *place;
    const char *name;
    VEC(struct job_event) events;
    bool required;
    bool pinned;
    bool quiet;
    const char *under;                   /* the name of a metric */
    const struct job_sampling *sampling; /* NULL for a counting group */
};

struct job_region {
    const char *name;
    bool is_function;       /* so the stack pointer tells which begin an end belongs to */
    struct job_group group; /* of its begin and its end; not among the job's groups */
};

/* Both are 0 if there is none. */
struct job_range {
    double low, high;
};

struct job_metric {
    const char *place;
    const char *name;
    const struct expr *expr; /* or else */
    const char *extract;     /* a valid POSIX extended regular expression */
    const char *unit;        /* "" if none */
    enum perfrig_direction better;
    const char *description;
    struct job_range range;
    const struct expr *threshold;
    const char *parent;
    uint64_t level; /* 0 outside a tree */
    const char *locate;
    bool is_total_only;
    bool required;
    bool quiet;
};

struct job_check {
    const char *place;
    const char *name;
    const struct expr *assertion; /* or else */
    string_list compare;
    const char *assertion_text;
    const char *baseline;
    bool baseline_is_implied; /* the first workload, since the job names none */
    enum perfrig_statistic statistic;
    double tolerance;
    double confidence;
    bool inconclusive_fails;
    string_list workloads; /* names; empty for all but the baseline */
    const char *scope;     /* "total" unless given */
    const char *profile;   /* the event that extra rounds sample if it fails */
};

struct job_option {
    const char *place;
    const char *key; /* in lower case */
    const char *value;
};

/* A [sink] or [pmu] section. Only the plugin's table can tell whether its options are right. */
struct job_plugin {
    const char *place;
    const char *name;
    const char *type;
    const char *path; /* with its % codes; "-" is standard output */
    bool append;
    VEC(struct job_option) options;
};

struct job {
    struct arena arena;
    string_list files;    /* the job file, and those that it includes */
    bool spares_profiles; /* it replays what only a sink that insists gets profiles of */
    bool is_in_program;   /* the library runs it, in a process that may be of any size */
    struct job_run run;
    VEC(struct job_workload) workloads;
    VEC(struct job_workload) helpers;
    VEC(struct job_group) groups;
    VEC(struct job_metric) metrics; /* as written; they may name each other, but not in a circle */
    VEC(struct job_region) regions;
    VEC(struct job_check) checks;
    VEC(struct job_plugin) sinks;
    VEC(struct job_plugin) pmus;
    VEC(const struct perfrig_section *) sections; /* as written, for the results */
};

static inline bool job_has_profiling_rounds(const struct job *job)
{
    VEC_FOREACH (check, &job->checks)
        if (check->profile)
            return true;
    return false;
}

/* The kind of the section, in `sections` alone, that holds the constants which the job used. */
#define JOB_CONSTANTS_KIND "machine"

/* Adds to the document what the builder's job asks for in `metrics`, which takes its backends. */
struct builder;
struct document;
typedef struct perfrig_error *job_expander(struct builder *builder, struct document *document);
/* Appends the events that the backends list under a name with wildcards. */
typedef struct perfrig_error *job_matcher(struct builder *builder, const char *pattern,
                                          string_list *names);

/* A job file and the command line's changes to it. */
struct job_request {
    const char *path;           /* a file, the name of an installed job, or NULL */
    string_list events;         /* -e */
    string_list metrics;        /* -M */
    string_list settings;       /* -s */
    string_list outputs;        /* -o */
    const char *const *command; /* after --; ends in NULL; or NULL */
    const char *sysroot;        /* whose constants expressions use; NULL for this machine's */
    const char *default_sink;   /* the type to use when there is no sink */
    const char *sampling_sink;  /* joins a lone sink of that type, if the job samples or replays */
    job_expander *add_metrics;  /* NULL if the job may not ask for any */
    job_matcher *match_events;  /* NULL leaves wildcards as they are */
    /*
     * For a job that is applied to stored data and never run: it starts from these sections, if
     * any. Of them only metrics and checks count, it gets no default events, and the names in its
     * expressions are not checked.
     */
    bool is_replay;
    const struct perfrig_section *const *stored;
    size_t stored_count;
};

struct perfrig_error *job_load(const struct job_request *request, struct notices *notices,
                               struct job **job);
void job_free(struct job *job);

#endif
