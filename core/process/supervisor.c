#include "process/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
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
#define RECHECK_MS 20
#define COULD_NOT_START 127

struct herd {
    const struct shepherd_links *links;
    int signal_fd;
    pid_t child; /* 0 once it is reaped */
    bool told_of_exit;
};

static void tell(const struct shepherd_links *links, enum shepherd_verb verb, int number)
{
    struct shepherd_message message = {.verb = verb, .number = number};

    /* perfrig would wait for ever for a message that was not sent. Closing is noticed. */
    if (send(links->socket, &message, sizeof(message), MSG_NOSIGNAL) < 0)
        shutdown(links->socket, SHUT_RDWR);
}

static _Noreturn void become_child(const struct shepherd_links *links, const struct launch *launch,
                                   const sigset_t *mask)
{
    struct child_report *report = links->report;
    char go;

    /* Set-up comes before the gate, so that none of it is measured. */
    report->code = launch_set_up(launch, &report->step);
    tell(links, SHEPHERD_STARTED, getpid());
    if (read(links->gate, &go, 1) == 1 && !report->code) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        report->start_ns = clock_now_ns();
        report->code = launch_exec(launch);
        report->step = LAUNCH_EXEC;
    }
    _exit(COULD_NOT_START);
}

static void start(struct herd *herd, const struct launch *launch, const sigset_t *mask)
{
    struct child_report *report = herd->links->report;

    *report = (struct child_report){0};
    herd->told_of_exit = false;
    herd->child = fork();
    if (herd->child == 0)
        become_child(herd->links, launch, mask);
    if (herd->child < 0) {
        *report = (struct child_report){.code = errno, .step = LAUNCH_FORK};
        herd->child = 0;
        tell(herd->links, SHEPHERD_STARTED, 0);
    }
}

/* Reaps orphans. The child stays a zombie, so that its files in /proc can still be read. */
static void notice_exits(struct herd *herd)
{
    while (!herd->told_of_exit) {
        siginfo_t info = {0};

        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
            return;
        if (info.si_pid == herd->child) {
            herd->links->report->end_ns = clock_now_ns();
            herd->links->report->wait_status =
                info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
            herd->told_of_exit = true;
            tell(herd->links, SHEPHERD_EXITED, 0);
        } else {
            waitpid(info.si_pid, NULL, 0);
        }
    }
}

/* Returns true if some descendant is still running. */
static bool reap(struct herd *herd)
{
    for (;;) {
        struct rusage usage;
        int status;
        pid_t pid = wait4(-1, &status, WNOHANG, &usage);

        if (pid <= 0)
            return pid == 0;
        if (pid == herd->child) {
            herd->links->report->wait_status = status;
            herd->links->report->usage = usage;
            herd->child = 0;
        }
    }
}

/* A workload that signals its parent means perfrig. Signals from others reach perfrig anyway. */
static void take_signals(const struct herd *herd)
{
    struct signalfd_siginfo info;

    while (read(herd->signal_fd, &info, sizeof(info)) == sizeof(info))
        if (info.ssi_code == SI_USER && getppid() == herd->links->owner &&
            procfs_descends_from((int)info.ssi_pid, getpid()))
            kill(herd->links->owner, (int)info.ssi_signo);
}

static void end_all(struct herd *herd, int signal)
{
    uint64_t kill_at_ns = clock_now_ns() + (signal == SIGKILL ? 0 : GRACE_NS);

    if (reap(herd))
        procfs_signal_descendants(signal);
    /* A process that is not ours to kill, or is stuck in the kernel, is left in the end. */
    while (reap(herd) && clock_now_ns() < kill_at_ns + KILL_PATIENCE_NS) {
        if (clock_now_ns() >= kill_at_ns) {
            if (herd->child)
                kill(herd->child, SIGKILL);
            procfs_signal_descendants(SIGKILL);
        }
        poll(&(struct pollfd){herd->signal_fd, POLLIN, 0}, 1, RECHECK_MS);
        take_signals(herd);
    }
}

/* Our copies would keep pipes, counters and other shepherds' sockets open. */
static void close_inherited(const struct shepherd_links *links)
{
    pid_list fds = {0};

    procfs_list("/proc/self/fd", &fds);
    VEC_FOREACH (fd, &fds)
        if (*fd > STDERR_FILENO && *fd != links->socket && *fd != links->gate &&
            *fd != links->kept_fds[0] && *fd != links->kept_fds[1] &&
            fcntl(*fd, F_GETFD) == FD_CLOEXEC)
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

static bool obey(struct herd *herd, const sigset_t *child_mask)
{
    struct shepherd_message order;

    if (recv(herd->links->socket, &order, sizeof(order), 0) != sizeof(order))
        return false;
    if (order.verb == SHEPHERD_START) {
        start(herd, order.launch, child_mask);
    } else if (order.verb == SHEPHERD_SIGNAL && herd->child) {
        kill(herd->child, order.number);
    } else if (order.verb == SHEPHERD_FINISH) {
        if (order.number)
            end_all(herd, order.number);
        herd->links->report->others_run = reap(herd);
        tell(herd->links, SHEPHERD_FINISHED, 0);
    }
    return true;
}

/* All signals are blocked on entry, and stay so: those from the terminal are for the others. */
_Noreturn void shepherd_main(const struct shepherd_links *links, const sigset_t *child_mask)
{
    struct herd herd = {.links = links};
    sigset_t wanted;

    close_inherited(links);
    reset_handlers();
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGUSR2);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    /* So that `pkill perfrig` finds one process. */
    prctl(PR_SET_NAME, "shepherd");
    herd.signal_fd = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    if (herd.signal_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) || !drop_privileges())
        _exit(1);

    for (;;) {
        struct pollfd fds[] = {{herd.signal_fd, POLLIN, 0}, {links->socket, POLLIN, 0}};

        poll(fds, ARRAY_LENGTH(fds), -1);
        if (fds[0].revents) {
            take_signals(&herd);
            notice_exits(&herd);
        }
        if (fds[1].revents && !obey(&herd, child_mask))
            break;
    }
    if (herd.child)
        end_all(&herd, SIGKILL);
    _exit(0);
}
