/* Runs commands, one at a time, through a supervisor. */
#ifndef CORE_PROCESS_CHILD_H
#define CORE_PROCESS_CHILD_H

#include "process/control_input.h"
#include "process/supervisor.h"

struct child {
    pid_t supervisor; /* 0 until the first start */
    int socket;       /* readable once the command has exited */
    int gate;
    struct child_report *report;
    const struct launch *launch; /* NULL between commands */
    int pid;
};

/*
 * Forks the command, which then waits just short of exec. A supervisor knows memory as it was at
 * its own first start, so every launch for one `struct child` must be ready by then.
 */
struct perfrig_error *child_start(struct child *child, const struct launch *launch);
/* Once it is sure to be released, and before any clock starts: a large file takes time. */
struct perfrig_error *child_empty_outputs(struct child *child);
struct perfrig_error *child_release(struct child *child);
/*
 * Collects a command that has exited. With a signal, first sends that to it and all its
 * descendants, and SIGKILL to those that outlast a grace period.
 */
struct perfrig_error *child_finish(struct child *child, int signal, struct child_report *report);
/* Lets the supervisor end while we do something else. Close the child afterwards. */
void child_dismiss(struct child *child);
/* Kills a command that was not finished. A zeroed child is closed. */
void child_close(struct child *child);

/* PERFRIG_WORKLOAD_FAILED unless it ended with the status that is expected. */
struct perfrig_error *child_judge(const struct launch *launch, const struct child_report *report);
struct perfrig_error *child_lost_touch(void);
struct perfrig_error *child_timed_out(const struct launch *launch);
/* Adds the file of its standard error, if it has one, to the remedy. The error may be NULL. */
struct perfrig_error *child_point_to_log(struct perfrig_error *error, const struct launch *launch);
/* Runs a command to its end, under its workload's timeout. A stop ends it without error. */
struct perfrig_error *child_run(struct child *child, const struct launch *launch,
                                struct control_input *input);
/* *has_exited is false if the deadline or a stop came first; it has been ended then. */
struct perfrig_error *child_run_until(struct child *child, const struct launch *launch,
                                      struct control_input *input, uint64_t deadline_ns,
                                      struct child_report *report, bool *has_exited);

#endif
