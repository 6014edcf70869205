#include "cli/plugin/isolation.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define QUOTED_BYTES 300

struct shared {
    struct findings findings;
    char step[HARNESS_TEXT];
    bool is_finished;
};

static PRINTF(3, 4) void note(struct finding *finding, enum finding_kind kind, const char *format,
                              ...)
{
    va_list args;

    finding->kind = kind;
    va_start(args, format);
    vsnprintf(finding->text, sizeof(finding->text), format, args);
    va_end(args);
}

/* Takes the start of what the child has printed, as one line. */
static bool take_printed(int printed, char text[static QUOTED_BYTES])
{
    ssize_t length = pread(printed, text, QUOTED_BYTES - 1, 0);

    while (length > 0 && text[length - 1] == '\n')
        length--;
    text[MAX(length, 0)] = '\0';
    for (char *end = text; (end = strchr(end, '\n'));)
        *end = ' ';
    return length > 0 && !ftruncate(printed, 0);
}

static void run_check(struct harness *harness, const struct test_case *check, int printed,
                      struct finding *finding)
{
    char text[QUOTED_BYTES];

    struct perfrig_error *error = harness_run(harness, check);
    fflush(NULL);
    finding->is_about_settings = error && error->place && !strcmp(error->place, SETTINGS_PLACE);

    bool has_printed = take_printed(printed, text);
    if (error && (error->status != PERFRIG_UNAVAILABLE || !has_printed))
        note(finding, error->status == PERFRIG_UNAVAILABLE ? FINDING_SKIPPED : FINDING_FAILED,
             "%s%s%s", error->cause, error->remedy ? "; " : "", error->remedy ? error->remedy : "");
    else if (has_printed)
        note(finding, FINDING_FAILED, "it printed \"%s\"; use the host's output or warn", text);
    error_free(error);
}

static bool is_over(const struct findings *findings, size_t count)
{
    return findings->count == count ||
           (findings->count == 1 && findings->items[0].kind == FINDING_FAILED);
}

static void be_child(struct harness *harness, const struct test_case *checks, size_t count,
                     int printed, struct shared *shared)
{
    struct findings *findings = &shared->findings;
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* Without a terminal, a sink that draws on one cannot take over the user's. */
    setsid();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(printed, STDOUT_FILENO);
    dup2(printed, STDERR_FILENO);

    harness->step = shared->step;
    for (; !is_over(findings, count); findings->count++)
        run_check(harness, &checks[findings->count], printed, &findings->items[findings->count]);
    harness_step(harness, "the process was ending");
    error_free(harness->breach);
    shared->is_finished = true;
    /* Not _exit: the plugin's destructors, and any leak checker, are part of the test. */
    exit(0);
}

static void note_death(struct shared *shared, int status, int printed)
{
    struct findings *findings = &shared->findings;
    char what[128], text[QUOTED_BYTES];

    if (WIFEXITED(status))
        snprintf(what, sizeof(what), "exited with status %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGALRM)
        snprintf(what, sizeof(what), "hung for %d s", SECONDS_FOR_A_STEP);
    else
        snprintf(what, sizeof(what), "crashed with SIG%s (%s)", sigabbrev_np(WTERMSIG(status)),
                 strsignal(WTERMSIG(status)));
    if (!shared->is_finished)
        findings->count++;

    bool has_printed = take_printed(printed, text);
    note(&findings->items[findings->count - 1], FINDING_FAILED, "it %s while %s%s%s", what,
         shared->step, has_printed ? ", saying: " : "", text);
}

static struct perfrig_error *run_children(struct harness *harness, const struct test_case *checks,
                                          size_t count, struct shared *shared)
{
    AUTO_CLOSE int printed = memfd_create("printed", MFD_CLOEXEC);
    int status;

    if (printed < 0 || fcntl(printed, F_SETFL, O_APPEND))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot capture the plugin's output");
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    while (!is_over(&shared->findings, count)) {
        pid_t child = fork();

        if (child == 0)
            be_child(harness, checks, count, printed, shared);
        if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
            return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot run a child process");
        if (status || !shared->is_finished)
            note_death(shared, status, printed);
    }
    return NULL;
}

struct perfrig_error *run_isolated(struct harness *harness, const struct test_case *checks,
                                   size_t count, struct findings *findings)
{
    struct shared *shared =
        mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    TRY_ALLOC(shared != MAP_FAILED);

    struct perfrig_error *error = run_children(harness, checks, count, shared);
    *findings = shared->findings;
    munmap(shared, sizeof(*shared));
    return error;
}
