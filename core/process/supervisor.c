#include "process/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/clock.h"
#include "process/procfs.h"

#define GRACE_NS (2 * NS_PER_S)
#define KILL_PATIENCE_NS (10 * NS_PER_S)
/* Enough for a child that the command has killed as its last deed. */
#define LINGER_NS (100 * NS_PER_MS)
#define RECHECK_MS 20

struct supervisor {
    int socket;
    int gate;
    struct child_report *report;
    pid_t owner;
    const sigset_t *child_mask;
    int signal_fd;
    pid_t child; /* 0 once it is reaped */
    bool is_measured;
    bool told_of_exit;
    struct input_feed feed;
};

static void tell(const struct supervisor *supervisor, enum supervisor_verb verb, int number)
{
    struct supervisor_message message = {.verb = verb, .number = number};

    /* perfrig would wait for ever for a message that was not sent. Closing is noticed. */
    if (send(supervisor->socket, &message, sizeof(message), MSG_NOSIGNAL) < 0)
        shutdown(supervisor->socket, SHUT_RDWR);
}

static _Noreturn void become_child(const struct supervisor *supervisor, const struct launch *launch,
                                   int input_fd)
{
    struct child_report *report = supervisor->report;
    struct rusage so_far = {0};
    char word = GATE_EMPTY;

    if (input_fd >= 0 && dup2(input_fd, STDIN_FILENO) < 0)
        report->input_code = errno;
    /* Set-up comes before the gate, so that none of it is measured. */
    report->code = launch_set_up(launch, &report->step);
    tell(supervisor, SUPERVISOR_STARTED, getpid());
    while (read(supervisor->gate, &word, 1) == 1 && word == GATE_EMPTY) {
        report->code = report->code ?: launch_empty_outputs(launch, &report->step);
        tell(supervisor, SUPERVISOR_STARTED, getpid());
    }
    if (word == GATE_GO && !report->code) {
        sigprocmask(SIG_SETMASK, supervisor->child_mask, NULL);
        getrusage(RUSAGE_SELF, &so_far);
        report->faults_before_exec = (uint64_t)so_far.ru_minflt;
        report->peak_before_exec = (uint64_t)so_far.ru_maxrss * 1024;
        report->start_ns = clock_now_ns();
        report->code = launch_exec(launch);
        report->step = LAUNCH_EXEC;
    }
    _exit(COULD_NOT_START);
}

static void start(struct supervisor *supervisor, const struct launch *launch)
{
    struct child_report *report = supervisor->report;
    AUTO_CLOSE int input_fd = -1;

    *report = (struct child_report){0};
    report->input_code = input_feed_start(&supervisor->feed, &launch->input, &input_fd);
    if (report->input_code)
        close_fd(&supervisor->feed.pipe_fd);
    supervisor->is_measured = launch->is_measured;
    supervisor->told_of_exit = false;
    supervisor->child = fork();
    if (supervisor->child == 0)
        become_child(supervisor, launch, input_fd);
    if (supervisor->child < 0) {
        *report = (struct child_report){.code = errno, .step = LAUNCH_FORK};
        supervisor->child = 0;
        tell(supervisor, SUPERVISOR_STARTED, 0);
    }
}

/* Returns as wait4 does. */
static pid_t reap_one(struct supervisor *supervisor, pid_t which)
{
    struct child_report *report = supervisor->report;
    struct rusage usage;
    int status;
    pid_t pid = wait4(which, &status, WNOHANG, &usage);

    if (pid > 0)
        usage_add_ended(&report->reaped, &usage);
    if (pid > 0 && pid == supervisor->child) {
        report->wait_status = status;
        supervisor->child = 0;
    }
    return pid;
}

/* Reaps orphans. The child stays a zombie, so that its files in /proc can still be read. */
static void notice_exits(struct supervisor *supervisor)
{
    while (!supervisor->told_of_exit) {
        siginfo_t info = {0};

        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
            return;
        if (info.si_pid == supervisor->child) {
            supervisor->report->end_ns = clock_now_ns();
            supervisor->report->wait_status =
                info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
            supervisor->told_of_exit = true;
            tell(supervisor, SUPERVISOR_EXITED, 0);
        } else {
            reap_one(supervisor, info.si_pid);
        }
    }
}

/* Returns true if some descendant is still running. */
static bool reap(struct supervisor *supervisor)
{
    pid_t pid;

    while ((pid = reap_one(supervisor, -1)) > 0)
        ;
    return pid == 0;
}

/* A workload that signals its parent means perfrig. Signals from others reach perfrig anyway. */
static void take_signals(const struct supervisor *supervisor)
{
    struct signalfd_siginfo info;

    while (read(supervisor->signal_fd, &info, sizeof(info)) == sizeof(info))
        if (info.ssi_signo == SIGCHLD &&
            (info.ssi_code == CLD_STOPPED || info.ssi_code == CLD_CONTINUED))
            supervisor->report->was_suspended |= (pid_t)info.ssi_pid == supervisor->child;
        else if (info.ssi_code == SI_USER && getppid() == supervisor->owner &&
                 procfs_descends_from((int)info.ssi_pid, getpid()))
            kill(supervisor->owner, (int)info.ssi_signo);
}

static void await_signal(const struct supervisor *supervisor)
{
    poll(&(struct pollfd){supervisor->signal_fd, POLLIN, 0}, 1, RECHECK_MS);
    take_signals(supervisor);
}

static void end_all(struct supervisor *supervisor, int signal)
{
    uint64_t kill_at_ns = clock_now_ns() + (signal == SIGKILL ? 0 : GRACE_NS);

    if (reap(supervisor))
        procfs_signal_descendants(signal);
    /* A process that is not ours to kill, or is stuck in the kernel, is left in the end. */
    while (reap(supervisor) && clock_now_ns() < kill_at_ns + KILL_PATIENCE_NS) {
        if (clock_now_ns() >= kill_at_ns) {
            if (supervisor->child)
                kill(supervisor->child, SIGKILL);
            procfs_signal_descendants(SIGKILL);
        }
        await_signal(supervisor);
    }
}

static void finish(struct supervisor *supervisor, int signal)
{
    struct child_report *report = supervisor->report;
    bool some_run = reap(supervisor);
    uint64_t linger_end_ns = clock_now_ns() + LINGER_NS;

    report->usage = report->reaped;
    if (some_run && supervisor->is_measured)
        report->lacks_usage = !usage_add_descendants(&report->usage, &report->rounding_ns);
    if (signal)
        end_all(supervisor, signal);
    close_fd(&supervisor->feed.pipe_fd);
    report->others_run = signal ? reap(supervisor) : some_run;

    some_run = report->others_run;
    while (some_run && (some_run = reap(supervisor)) && supervisor->is_measured &&
           clock_now_ns() < linger_end_ns)
        await_signal(supervisor);
    report->all_ended = !some_run;
    /* What they used in ending is left out, unless it is less than the rounding. */
    if (report->all_ended &&
        usage_cpu_ns(&report->reaped) <= usage_cpu_ns(&report->usage) + report->rounding_ns &&
        report->reaped.minor_faults >= report->usage.minor_faults)
        report->usage = report->reaped;
    report->usage.max_rss_bytes = report->reaped.max_rss_bytes;
    tell(supervisor, SUPERVISOR_FINISHED, 0);
}

/* Our copies would keep pipes, counters and other supervisors' sockets open. */
static void close_inherited(const struct supervisor *supervisor, const struct launch *launch)
{
    pid_list fds = {0};

    procfs_list("/proc/self/fd", &fds);
    VEC_FOREACH (fd, &fds)
        if (*fd > STDERR_FILENO && *fd != supervisor->socket && *fd != supervisor->gate &&
            *fd != launch->capture_fds[0] && *fd != launch->capture_fds[1] &&
            *fd != launch->input.kept_fd && fcntl(*fd, F_GETFD) == FD_CLOEXEC)
            close(*fd);
    VEC_FREE(&fds);
}

static void reset_handlers(void)
{
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction action;

        if (!sigaction(number, NULL, &action) &&
            (action.sa_handler != SIG_IGN || number == SIGCHLD) && action.sa_handler != SIG_DFL)
            signal(number, SIG_DFL);
    }
}

/* What a setuid or setcap perfrig may do is not for its workloads. */
static bool drop_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    if (!getauxval(AT_SECURE) || getuid() == 0)
        return true;
    return !setresgid(getgid(), getgid(), getgid()) && !setresuid(getuid(), getuid(), getuid()) &&
           !syscall(SYS_capset, &header, none);
}

/* All signals are blocked on entry, and stay so: those from the terminal are for the others. */
_Noreturn void supervisor_main(int socket, int gate, struct child_report *report,
                               const struct launch *first, pid_t owner, const sigset_t *child_mask)
{
    struct supervisor supervisor = {socket, gate, report, owner, child_mask, .feed.pipe_fd = -1};
    struct supervisor_message message;
    sigset_t wanted;

    close_inherited(&supervisor, first);
    reset_handlers();
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGUSR2);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    /* So that `pkill perfrig` finds one process. */
    prctl(PR_SET_NAME, "supervisor");
    supervisor.signal_fd = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    if (supervisor.signal_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) || !drop_privileges())
        _exit(1);

    for (;;) {
        struct pollfd fds[] = {{supervisor.signal_fd, POLLIN, 0},
                               {socket, POLLIN, 0},
                               input_feed_wait(&supervisor.feed)};

        poll(fds, ARRAY_LENGTH(fds), -1);
        if (fds[0].revents) {
            take_signals(&supervisor);
            notice_exits(&supervisor);
        }
        if (fds[2].revents)
            report->input_code =
                input_feed_serve(&supervisor.feed, fds[2].revents) ?: report->input_code;
        if (!fds[1].revents)
            continue;
        if (recv(socket, &message, sizeof(message), 0) != sizeof(message))
            break;
        if (message.verb == SUPERVISOR_START)
            start(&supervisor, message.launch);
        else
            finish(&supervisor, message.number);
    }
    if (supervisor.child)
        end_all(&supervisor, SIGKILL);
    _exit(0);
}
