/* The machine, read lazily through one sysroot. Results last as long as it. */
#ifndef CORE_MACHINE_MACHINE_H
#define CORE_MACHINE_MACHINE_H

#include <perfrig/machine.h>
#include <perfrig/results.h>

#include "base/cpuset.h"

#define MACHINE_CPUS "/sys/devices/system/cpu"

/* Any thread may use it. Files are read afresh; CPUs and PMUs are as they were when first asked. */
struct machine;

/* sysroot is NULL for the running machine. */
struct perfrig_error *machine_open(const char *sysroot, struct machine **machine);
void machine_close(struct machine *machine);

/* These are the calls of struct perfrig_machine_api, which describes them. */
bool machine_is_live(const struct machine *machine);
struct perfrig_error *machine_read_file(struct machine *machine, const char *path,
                                        const char **text);
struct perfrig_error *machine_list_folder(struct machine *machine, const char *path,
                                          perfrig_name_fn visit, void *context);
struct perfrig_error *machine_cpus(struct machine *machine, const struct perfrig_cpu *const **cpus,
                                   size_t *count);
struct perfrig_error *machine_cpu_model(struct machine *machine,
                                        const struct perfrig_cpu_model **model);
struct perfrig_error *machine_pmu(struct machine *machine, const char *name,
                                  const struct perfrig_sysfs_pmu **pmu);
struct perfrig_error *machine_encode(struct machine *machine, const struct perfrig_sysfs_pmu *pmu,
                                     const char *terms, const struct perfrig_encoding **encoding);

/* The online CPUs, without the cost of reading their topology. */
struct perfrig_error *machine_online(struct machine *machine, const struct cpuset **online);
/* NULL if the CPU is offline. */
struct perfrig_error *machine_cpu(struct machine *machine, int cpu,
                                  const struct perfrig_cpu **topology);
/* Describes this machine, now, with the rank that a parallel launcher gave this process. */
struct perfrig_error *machine_origin(struct machine *machine, struct perfrig_origin *origin);
/* The folder of a cgroup given as a folder, or as a path in the hierarchy that has perf events. */
struct perfrig_error *machine_cgroup_folder(struct machine *machine, const char *cgroup,
                                            const char **folder);

/* What the kernel's permission rules look at. */
struct machine_rights {
    int paranoid;     /* perf_event_paranoid */
    bool has_perfmon; /* these two only where they count: outside user namespaces */
    bool has_sys_admin;
    bool in_user_namespace;
    bool has_seccomp_filter;
    /* Above level 2: the distribution that added a level which forbids everything, and that level.
     */
    const char *patched_by;
    int closed_level;
};

struct perfrig_error *machine_rights(struct machine *machine, struct machine_rights *rights);

/* Only on x86 is the hard-lockup detector known to be the one that counts cycles. */
struct perfrig_error *machine_watchdog_holds_counter(struct machine *machine, bool *holds);
#define WATCHDOG_NOTE                                                                              \
    "the NMI watchdog holds a counter, which `sudo sysctl kernel.nmi_watchdog=0` frees"

/* What an event asks of the kernel's permission rules, from least to most. */
enum machine_access {
    ACCESS_USER_MODE,   /* one's own tasks, in user mode */
    ACCESS_KERNEL_MODE, /* also kernel mode, and physical addresses */
    ACCESS_CPU_WIDE,    /* whole CPUs and cgroups */
    ACCESS_RAW_TRACEPOINTS,
};

/* By perf_event_paranoid and our capabilities; always true under a sysroot. */
struct perfrig_error *machine_allows(struct machine *machine, enum machine_access access,
                                     bool *allowed);
/*
 * Explains a refusal (code is EACCES, EPERM or ENOSYS) as PERFRIG_UNAVAILABLE with the exact
 * remedy, telling paranoid level, capabilities, seccomp and another user's process (pid, or 0)
 * apart.
 */
struct perfrig_error *machine_explain_denial(struct machine *machine, enum machine_access access,
                                             int pid, int code);

#endif
