#include "process/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_GROUPS 1024

struct perfrig_error *launch_set_variable(struct arena *arena, struct launch *launch,
                                          const char *setting)
{
    size_t key_length = strcspn(setting, "=") + 1;
    size_t count = 0;

    while (launch->environment[count])
        count++;

    char **changed = ARENA_ARRAY(arena, char *, count + 2);
    TRY_ALLOC(changed);
    count = 0;
    for (char **old = launch->environment; *old; old++)
        if (strncmp(*old, setting, key_length) != 0)
            changed[count++] = *old;
    changed[count] = (char *)setting;
    launch->environment = changed;
    return NULL;
}

static struct perfrig_error *set_named(struct arena *arena, struct launch *launch, const char *key,
                                       const char *value)
{
    const char *setting = arena_printf(arena, "%s=%s", key, value);

    TRY_ALLOC(setting);
    return launch_set_variable(arena, launch, setting);
}

static struct perfrig_error *find_account(struct arena *arena, const char *user,
                                          struct launch *launch)
{
    struct account *account = ARENA_NEW(arena, struct account);
    struct passwd entry, *found = NULL;
    char text[4096], *end;
    unsigned long uid = strtoul(user, &end, 10);

    TRY_ALLOC(account && (account->groups = ARENA_ARRAY(arena, gid_t, MOST_GROUPS)));
    if (*end)
        getpwnam_r(user, &entry, text, sizeof(text), &found);
    else
        getpwuid_r((uid_t)uid, &entry, text, sizeof(text), &found);
    if (!found)
        return error_new(PERFRIG_BAD_INPUT, "there is no user '%s' on this machine", user);

    account->uid = entry.pw_uid;
    account->gid = entry.pw_gid;
    account->group_count = MOST_GROUPS;
    if (getgrouplist(entry.pw_name, entry.pw_gid, account->groups, &account->group_count) < 0)
        return error_new(PERFRIG_BAD_INPUT, "user '%s' is in more than %d groups", user,
                         MOST_GROUPS);
    if (account->uid != getuid())
        launch->account = account;
    TRY(set_named(arena, launch, "HOME", entry.pw_dir));
    TRY(set_named(arena, launch, "USER", entry.pw_name));
    return set_named(arena, launch, "LOGNAME", entry.pw_name);
}

struct perfrig_error *launches_prepare(struct arena *arena, const char *kind,
                                       const struct job_workload *workload, bool spares_stdout,
                                       struct launches *launches)
{
    static char *empty[] = {NULL};
    struct launch *launch = &launches->main;

    *launch = (struct launch){.workload = workload,
                              .environment = environ ?: empty,
                              .spares_stdout = spares_stdout,
                              .capture_fds = {-1, -1}};
    TRY_ALLOC(launch->title = arena_printf(arena, "%s %s", kind, workload->label));
    if (getrlimit(RLIMIT_NOFILE, &launch->descriptor_limit))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot read the limit on open files");
    if (workload->user)
        TRY(error_at(find_account(arena, workload->user, launch), workload->place));
    VEC_FOREACH (setting, &workload->env)
        TRY(launch_set_variable(arena, launch, *setting));

    launches->prepare = launches->ready = *launch;
    launch->argv = workload->argv;
    launch->expect_status = workload->expect_status;
    launches->prepare.argv = workload->prepare;
    launches->ready.argv = workload->ready;
    launches->prepare.keeps_our_files = launches->ready.is_quiet = launches->ready.keeps_our_files =
        true;
    TRY_ALLOC(launches->prepare.title = arena_printf(arena, "`prepare` of %s", launch->title));
    return NULL;
}

static bool redirect(int fd, const char *path, int flags)
{
    int opened = open(path, flags | O_NOCTTY, 0666);

    return opened == fd || (opened >= 0 && dup2(opened, fd) >= 0 && !close(opened));
}

static bool share_ours(const struct launch *launch, int fd)
{
    return fd != STDOUT_FILENO || !launch->spares_stdout || dup2(STDERR_FILENO, fd) >= 0;
}

static bool set_output(const struct launch *launch, int fd, const char *path)
{
    if (launch->is_quiet)
        return redirect(fd, "/dev/null", O_WRONLY);
    if (launch->keeps_our_files)
        return share_ours(launch, fd);
    if (launch->capture_fds[fd - 1] >= 0)
        return dup2(launch->capture_fds[fd - 1], fd) >= 0;

    const char *output = launch->workload->stdout_path;
    if (fd == STDERR_FILENO && path && output && !strcmp(path, output))
        return dup2(STDOUT_FILENO, fd) >= 0;
    return path ? redirect(fd, path, O_WRONLY | O_CREAT) : share_ours(launch, fd);
}

/* The kernel quietly leaves out CPUs that are offline or not ours. */
static bool pin(const struct cpuset *cpus)
{
    cpu_set_t wanted[CPUSET_LIMIT / CPU_SETSIZE] = {0};
    cpu_set_t given[CPUSET_LIMIT / CPU_SETSIZE];

    CPUSET_FOREACH (cpu, cpus)
        CPU_SET_S((size_t)cpu, sizeof(wanted), wanted);
    if (sched_setaffinity(0, sizeof(wanted), wanted) || sched_getaffinity(0, sizeof(given), given))
        return false;
    errno = EINVAL;
    return CPU_EQUAL_S(sizeof(wanted), wanted, given);
}

static bool become(const struct account *account)
{
    return !setgroups((size_t)account->group_count, account->groups) && !setgid(account->gid) &&
           !setuid(account->uid);
}

static int check_program(const char *path)
{
    struct stat status;

    if (stat(path, &status) || access(path, X_OK))
        return errno;
    return S_ISREG(status.st_mode) ? 0 : EACCES;
}

/* As execvp will, so that a mistyped name is known before any output is touched. */
static bool find_program(const char *name)
{
    const char *folder = getenv("PATH");
    char path[PATH_MAX];
    int code = ENOENT;

    if (strchr(name, '/'))
        return !(errno = check_program(name));
    if (!folder)
        return true;
    for (int length;; folder += length + 1) {
        length = (int)strcspn(folder, ":");
        snprintf(path, sizeof(path), "%.*s%s%s", length, folder, length ? "/" : "", name);

        /* A folder that we may not search is no reason to call a missing program forbidden. */
        if (!access(path, F_OK))
            code = check_program(path);
        if (!code || !folder[length])
            return !(errno = code);
    }
}

int launch_set_up(const struct launch *launch, enum launch_step *step)
{
    const struct job_workload *workload = launch->workload;
    const char *input = launch->keeps_our_files ? NULL : workload->stdin_path;

    /* Not given to execvpe, which would search our PATH rather than the workload's. */
    environ = launch->environment;
    if (input && !redirect(STDIN_FILENO, input, O_RDONLY))
        *step = LAUNCH_STDIN;
    else if (!set_output(launch, STDOUT_FILENO, workload->stdout_path))
        *step = LAUNCH_STDOUT;
    else if (!set_output(launch, STDERR_FILENO, workload->stderr_path))
        *step = LAUNCH_STDERR;
    else if (workload->pin && !pin(workload->pin))
        *step = LAUNCH_PIN;
    else if (launch->account && !become(launch->account))
        *step = LAUNCH_USER;
    else if (workload->cwd && chdir(workload->cwd))
        *step = LAUNCH_CWD;
    else if (setrlimit(RLIMIT_NOFILE, &launch->descriptor_limit) || !find_program(launch->argv[0]))
        *step = LAUNCH_EXEC;
    else
        return 0;
    return errno;
}

/* With `extract`, they are written when the command has ended. */
bool launch_has_output_files(const struct launch *launch)
{
    return !launch->is_quiet && !launch->keeps_our_files && launch->capture_fds[0] < 0 &&
           (launch->workload->stdout_path || launch->workload->stderr_path);
}

/* EINVAL is what a device or a pipe says. */
int launch_empty_outputs(const struct launch *launch, enum launch_step *step)
{
    if (launch->workload->stdout_path && ftruncate(STDOUT_FILENO, 0) && errno != EINVAL)
        *step = LAUNCH_STDOUT;
    else if (launch->workload->stderr_path && ftruncate(STDERR_FILENO, 0) && errno != EINVAL)
        *step = LAUNCH_STDERR;
    else
        return 0;
    return errno;
}

int launch_exec(const struct launch *launch)
{
    execvp(launch->argv[0], (char *const *)launch->argv);
    return errno;
}

static struct perfrig_error *explain_exec(const char *program, int code)
{
    struct perfrig_error *error =
        error_errno(PERFRIG_WORKLOAD_FAILED, code, "cannot run %s", program);

    if (code == ENOENT && strpbrk(program, " \t"))
        return error_remedy(error, "give the program and its arguments as separate words");
    if (code == ENOENT && !strchr(program, '/'))
        return error_remedy(error, "it is not in PATH; write ./%s for one in the current folder",
                            program);
    return error;
}

struct perfrig_error *launch_explain(const struct launch *launch, enum launch_step step, int code)
{
    const struct job_workload *workload = launch->workload;
    const enum perfrig_status status = PERFRIG_WORKLOAD_FAILED;

    switch (step) {
    case LAUNCH_FORK:
        return error_remedy(error_errno(status, code, "cannot make a process"),
                            "check the limit on processes (ulimit -u)");
    case LAUNCH_STDIN:
        return error_errno(status, code, "cannot read %s", workload->stdin_path);
    case LAUNCH_STDOUT:
        return error_errno(status, code, "cannot write %s", workload->stdout_path ?: "its output");
    case LAUNCH_STDERR:
        return error_errno(status, code, "cannot write %s", workload->stderr_path ?: "its output");
    case LAUNCH_PIN:
        return error_new(status, "`pin` names a CPU that is offline, or that we may not use");
    case LAUNCH_USER:
        return error_remedy(error_errno(status, code, "cannot become user %s", workload->user),
                            "only root can run a workload as another user");
    case LAUNCH_CWD:
        return error_errno(status, code, "cannot enter %s", workload->cwd);
    default:
        return explain_exec(launch->argv[0], code);
    }
}
