/* The tasks or the cgroup that one run counts. */
#ifndef CORE_MEASURE_COUNTERS_TARGET_H
#define CORE_MEASURE_COUNTERS_TARGET_H

#include "plan/plan.h"
#include "process/procfs.h"

struct target {
    int pid;            /* the workload or the attached process; 0 for none */
    int supervisor;     /* of a helper, whose processes all descend from it; or 0 */
    pid_list processes; /* those that are attached to */
    pid_list threads;   /* those that events are opened on */
    int exit_fd;        /* readable when an attached process has ended; or -1 */
    int cgroup_fd;      /* or -1 */
    char *own_cgroup;   /* a folder that was made for the workload */
};

#define TARGET_INIT                                                                                \
    {                                                                                              \
        .exit_fd = -1, .cgroup_fd = -1                                                             \
    }

/* workload_pid is waiting to exec, or 0. It also stands in for a helper that has not started. */
struct perfrig_error *target_open(const struct plan *plan, int workload_pid, struct target *target);
struct perfrig_error *target_open_helper(const char *name, int supervisor, int pid,
                                         struct target *target);
void target_close(struct target *target);

/* Lists an attached process's threads again. *has_new if some were not in the list before. */
struct perfrig_error *target_list_threads(struct target *target, bool *has_new);
/* Moves the workload into a fresh cgroup. */
struct perfrig_error *target_enclose(struct machine *machine, struct target *target);

#endif
