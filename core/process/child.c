#include "process/child.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/clock.h"

static void close_pair(int (*fds)[2])
{
    close_fd(&(*fds)[0]);
    close_fd(&(*fds)[1]);
}

static struct perfrig_error *fork_supervisor(struct child *child, const struct launch *launch)
{
    CLEANUP(close_pair) int messages[2] = {-1, -1}, gate[2] = {-1, -1};
    sigset_t all, usual;

    /* Sockets rather than pipes, so that writing to a dead process raises no SIGPIPE. */
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, messages) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot prepare to run a command");

    struct child_report *report =
        mmap(NULL, sizeof(*report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TRY_ALLOC(report != MAP_FAILED);

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    pid_t owner = getpid();
    pid_t pid = fork();
    if (pid == 0) {
        close(messages[0]);
        close(gate[0]);
        supervisor_main(messages[1], gate[1], report, launch, owner, &usual);
    }
    int code = errno;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (pid < 0) {
        munmap(report, sizeof(*report));
        return launch_explain(launch, LAUNCH_FORK, code);
    }
    *child =
        (struct child){.supervisor = pid, .socket = messages[0], .gate = gate[0], .report = report};
    messages[0] = gate[0] = -1;
    return NULL;
}

struct perfrig_error *child_lost_touch(void)
{
    return error_new(PERFRIG_SYSTEM_ERROR, "lost touch with the process that runs the commands");
}

/* Waits for an answer, past any news of an exit. */
static struct perfrig_error *await(struct child *child, struct supervisor_message *message,
                                   enum supervisor_verb answer)
{
    while (message->verb != answer) {
        ssize_t size = recv(child->socket, message, sizeof(*message), 0);

        if (size != sizeof(*message) && !(size < 0 && errno == EINTR))
            return child_lost_touch();
        if (answer == SUPERVISOR_STARTED && message->verb == SUPERVISOR_EXITED)
            return error_new(PERFRIG_WORKLOAD_FAILED,
                             "the command was killed before it could start");
    }
    return NULL;
}

static struct perfrig_error *ask(struct child *child, struct supervisor_message *message,
                                 enum supervisor_verb answer)
{
    if (send(child->socket, message, sizeof(*message), MSG_NOSIGNAL) < 0)
        return child_lost_touch();
    return await(child, message, answer);
}

struct perfrig_error *child_start(struct child *child, const struct launch *launch)
{
    struct supervisor_message message = {.verb = SUPERVISOR_START, .launch = launch};

    if (!child->supervisor)
        TRY(fork_supervisor(child, launch));
    TRY(ask(child, &message, SUPERVISOR_STARTED));
    if (!message.number)
        return launch_explain(launch, LAUNCH_FORK, child->report->code);
    child->pid = message.number;
    child->launch = launch;
    return NULL;
}

static struct perfrig_error *tell_gate(const struct child *child, char word)
{
    return send(child->gate, &word, 1, MSG_NOSIGNAL) < 0 ? child_lost_touch() : NULL;
}

struct perfrig_error *child_empty_outputs(struct child *child)
{
    struct supervisor_message message = {0};

    if (!launch_has_output_files(child->launch))
        return NULL;
    return tell_gate(child, GATE_EMPTY) ?: await(child, &message, SUPERVISOR_STARTED);
}

struct perfrig_error *child_release(struct child *child)
{
    return tell_gate(child, GATE_GO);
}

struct perfrig_error *child_finish(struct child *child, int signal, struct child_report *report)
{
    struct supervisor_message message = {.verb = SUPERVISOR_FINISH, .number = signal};

    TRY(ask(child, &message, SUPERVISOR_FINISHED));
    *report = *child->report;
    child->launch = NULL;
    /* What this command left running must not be taken for the next one's. */
    if (report->others_run)
        child_close(child);
    return NULL;
}

void child_dismiss(struct child *child)
{
    if (child->launch)
        child_close(child);
    else if (child->supervisor)
        shutdown(child->socket, SHUT_RDWR);
}

void child_close(struct child *child)
{
    if (!child->supervisor)
        return;
    shutdown(child->socket, SHUT_RDWR);
    close(child->socket);
    close(child->gate);
    while (waitpid(child->supervisor, NULL, 0) < 0 && errno == EINTR)
        ;
    munmap(child->report, sizeof(*child->report));
    *child = (struct child){0};
}

struct perfrig_error *child_point_to_log(struct perfrig_error *error, const struct launch *launch)
{
    const char *path = launch->workload->stderr_path;

    if (!error || !path || launch->keeps_our_files || launch->is_quiet)
        return error;
    return error_remedy(error, "%s%sits standard error goes to %s", error->remedy ?: "",
                        error->remedy ? "; " : "", path);
}

struct perfrig_error *child_judge(const struct launch *launch, const struct child_report *report)
{
    const char *what = launch->title;
    int status = report->wait_status, expected_status = launch->expect_status;
    struct perfrig_error *error = NULL;

    if (report->code)
        error = error_context(launch_explain(launch, report->step, report->code), "%s", what);
    else if (WIFSIGNALED(status) && 128 + WTERMSIG(status) != expected_status)
        error = error_new(PERFRIG_WORKLOAD_FAILED, "%s was killed by signal %d (%s)", what,
                          WTERMSIG(status), strsignal(WTERMSIG(status)));
    else if (WIFEXITED(status) && WEXITSTATUS(status) != expected_status)
        error = error_new(PERFRIG_WORKLOAD_FAILED, "%s exited with status %d", what,
                          WEXITSTATUS(status));
    if (error && !report->code && expected_status)
        error_remedy(error, "the job expects status %d", expected_status);
    return error_at(report->code ? error : child_point_to_log(error, launch),
                    launch->workload->place);
}

struct perfrig_error *child_timed_out(const struct launch *launch)
{
    struct perfrig_error *error =
        error_new(PERFRIG_WORKLOAD_FAILED, "%s timed out after %g s", launch->title,
                  (double)launch->workload->timeout_ns / NS_PER_S);

    return error_at(child_point_to_log(error, launch), launch->workload->place);
}

struct perfrig_error *child_run_until(struct child *child, const struct launch *launch,
                                      struct control_input *input, uint64_t deadline_ns,
                                      struct child_report *report, bool *has_exited)
{
    TRY(child_start(child, launch));
    TRY(child_release(child));
    TRY(control_input_wait(input, child->socket, deadline_ns, has_exited));
    *has_exited &= !input->is_stopped;
    return child_finish(child, *has_exited ? 0 : SIGTERM, report);
}

struct perfrig_error *child_run(struct child *child, const struct launch *launch,
                                struct control_input *input)
{
    struct child_report report;
    bool has_exited;

    TRY(child_run_until(child, launch, input,
                        deadline_after(clock_now_ns(), launch->workload->timeout_ns), &report,
                        &has_exited));
    if (report.input_code)
        return input_feed_explain(report.input_code);
    if (has_exited)
        return child_judge(launch, &report);
    return input->is_stopped ? NULL : child_timed_out(launch);
}
