#include "measure/counters/target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/file.h"

static struct perfrig_error *attach(struct target *target, int pid)
{
    bool has_new;

    target->pid = pid;
    target->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (target->exit_fd >= 0)
        return target_list_threads(target, &has_new);
    if (errno == EINVAL || errno == ENOENT)
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "%d is a thread, not a process", pid),
                            "name its process, and set per = thread");
    return error_errno(PERFRIG_UNAVAILABLE, errno, "cannot attach to process %d", pid);
}

static struct perfrig_error *open_cgroup(struct target *target, const char *folder)
{
    target->cgroup_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (target->cgroup_fd < 0)
        return error_errno(PERFRIG_UNAVAILABLE, errno, "cannot open cgroup %s", folder);
    return NULL;
}

static void warn_of_children(struct notices *notices, int pid)
{
    pid_list running = {0};

    procfs_list_descendants(pid, true, &running);
    /* The target may be the shell that started us. */
    VEC_FOREACH (child, &running)
        if (*child != getpid() && !procfs_descends_from(*child, getpid()))
            notices_warn(notices,
                         "process %d has children already, which are not measured; make one of "
                         "them the target, or their cgroup",
                         pid);
    VEC_FREE(&running);
}

struct perfrig_error *target_open(const struct plan *plan, int workload_pid, struct target *target)
{
    const struct job_run *run = &plan->job->run;
    const char *folder;

    switch (run->target) {
    case TARGET_WORKLOAD:
        target->pid = workload_pid;
        TRY_ALLOC(VEC_PUSH(NULL, &target->threads, workload_pid));
        return NULL;
    case TARGET_PID:
        if (!run->helper)
            warn_of_children(plan->notices, run->pid);
        return error_at(attach(target, run->helper ? workload_pid : run->pid), run->place);
    case TARGET_CALLER:
        target->pid = getpid();
        TRY_ALLOC(VEC_PUSH(NULL, &target->threads, (int)syscall(SYS_gettid)));
        return NULL;
    case TARGET_CGROUP:
        return error_at(machine_cgroup_folder(plan->machine, run->cgroup, &folder)
                            ?: open_cgroup(target, folder),
                        run->place);
    default:
        return NULL;
    }
}

struct perfrig_error *target_open_helper(const char *name, int supervisor, int pid,
                                         struct target *target)
{
    bool has_new;

    target->supervisor = supervisor;
    TRY(target_list_threads(target, &has_new));
    if (!target->processes.count)
        return error_new(PERFRIG_WORKLOAD_FAILED, "helper %s ended before it could be measured",
                         name);
    /* The command may have left a daemon, and ended. */
    return attach(target, pid_list_has(&target->processes, pid) ? pid : target->processes.items[0]);
}

static int list_threads(struct target *target, pid_list *tids)
{
    target->processes.count = 0;

    int code = target->supervisor
                   ? procfs_list_descendants(target->supervisor, true, &target->processes)
               : VEC_PUSH(NULL, &target->processes, target->pid) ? 0
                                                                 : ENOMEM;
    VEC_FOREACH (pid, &target->processes)
        if (!code || code == ENOENT || code == ESRCH)
            code = procfs_list_threads(*pid, tids);
    return code;
}

struct perfrig_error *target_list_threads(struct target *target, bool *has_new)
{
    pid_list now = {0};
    int code = list_threads(target, &now);

    *has_new = false;
    VEC_FOREACH (tid, &now)
        *has_new |= !pid_list_has(&target->threads, *tid);
    VEC_FREE(&target->threads);
    target->threads = now;
    if (code && code != ENOENT && code != ESRCH)
        return error_errno(PERFRIG_UNAVAILABLE, code, "cannot list the threads of %d", target->pid);
    return NULL;
}

static int move_into(const char *cgroup, int pid)
{
    LOCAL_BUFFER(path);

    buffer_printf(&path, "%s/cgroup.procs", cgroup);
    AUTO_CLOSE int fd = open(buffer_text(&path), O_WRONLY | O_CLOEXEC);
    return fd < 0 || dprintf(fd, "%d\n", pid) < 0 ? errno : 0;
}

/* Below our own, so that the limits that hold for perfrig still hold for the workload. */
static struct perfrig_error *own_cgroup_folder(struct machine *machine, const char **folder)
{
    AUTO_FREE char *path = NULL;
    const char *lines;

    TRY(machine_read_file(machine, "/proc/self/cgroup", &lines));
    const char *line = lines ? strstr(lines, "perf_event:") ?: strstr(lines, "0::") : NULL;
    if (line && (line = strchr(line, '/')))
        TRY_ALLOC(path = strndup(line, strcspn(line, "\n")));
    return machine_cgroup_folder(machine, path ?: "/", folder);
}

struct perfrig_error *target_enclose(struct machine *machine, struct target *target)
{
    const char *parent;
    char *folder;

    TRY(own_cgroup_folder(machine, &parent));
    TRY_ALLOC(asprintf(&folder, "%s/perfrig-%d", parent, target->pid) >= 0);
    if (mkdir(folder, 0755)) {
        struct perfrig_error *error =
            error_errno(PERFRIG_UNAVAILABLE, errno, "cannot make a cgroup in %s", parent);

        free(folder);
        return error;
    }
    target->own_cgroup = folder;

    int code = move_into(folder, target->pid);
    if (code)
        return error_errno(PERFRIG_UNAVAILABLE, code, "cannot move the workload to %s", folder);
    return open_cgroup(target, folder);
}

/* A cgroup cannot be removed while children that outlived the workload are in it. */
static void remove_cgroup(char *folder)
{
    LOCAL_BUFFER(path);
    LOCAL_BUFFER(pids);
    char *slash = strrchr(folder, '/');
    char *cursor;

    buffer_printf(&path, "%s/cgroup.procs", folder);
    if (!file_read(buffer_text(&path), SIZE_MAX, &pids)) {
        *slash = '\0';
        for (long pid = strtol(pids.data, &cursor, 10); pid; pid = strtol(cursor, &cursor, 10))
            move_into(folder, (int)pid);
        *slash = '/';
    }
    rmdir(folder);
}

void target_close(struct target *target)
{
    close_fd(&target->exit_fd);
    close_fd(&target->cgroup_fd);
    if (target->own_cgroup)
        remove_cgroup(target->own_cgroup);
    free(target->own_cgroup);
    VEC_FREE(&target->processes);
    VEC_FREE(&target->threads);
    *target = (struct target)TARGET_INIT;
}
