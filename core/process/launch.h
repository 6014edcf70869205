/* Becoming a workload: all that a child does between fork and exec. */
#ifndef CORE_PROCESS_LAUNCH_H
#define CORE_PROCESS_LAUNCH_H

#include <sys/resource.h>

#include "job/job.h"
#include "process/input_replay.h"

struct account {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
};

struct launch {
    const struct job_workload *workload; /* for its folder, CPUs and files */
    const char *title;                   /* for messages: "workload main" */
    const char *const *argv;
    int expect_status;
    char **environment;
    const struct account *account; /* NULL to stay the same user */
    bool keeps_our_files;          /* for `prepare` and `ready`, which are not the workload */
    bool is_quiet;                 /* its output goes nowhere */
    bool spares_stdout; /* a sink has ours, so what would go there goes to standard error */
    bool is_measured;   /* its usage is wanted */
    struct input_replay input;
    int capture_fds[2];             /* in place of standard output and error; or -1 */
    struct rlimit descriptor_limit; /* from before counters raised it */
};

/* The commands of a workload or a helper. One that it does not have has no argv. */
struct launches {
    struct launch main;
    struct launch prepare;
    struct launch ready;
};

enum launch_step {
    LAUNCH_FORK,
    LAUNCH_STDIN,
    LAUNCH_STDOUT,
    LAUNCH_STDERR,
    LAUNCH_PIN,
    LAUNCH_USER,
    LAUNCH_CWD,
    LAUNCH_EXEC,
};

/* Does in the parent, in the arena, whatever the child must not: look-ups and allocation. */
struct perfrig_error *launches_prepare(struct arena *arena, const char *kind,
                                       const struct job_workload *workload, bool spares_stdout,
                                       struct launches *launches);
/* Sets a "KEY=VALUE", which must last, in the environment. */
struct perfrig_error *launch_set_variable(struct arena *arena, struct launch *launch,
                                          const char *setting);

/* In the child. Returns 0, or an errno and the step that failed. */
int launch_set_up(const struct launch *launch, enum launch_step *step);
/* Likewise, as a step of its own: the set-up leaves these files as they were. */
int launch_empty_outputs(const struct launch *launch, enum launch_step *step);
bool launch_has_output_files(const struct launch *launch);
/* Returns only with an errno. */
int launch_exec(const struct launch *launch);

struct perfrig_error *launch_explain(const struct launch *launch, enum launch_step step, int code);

#endif
