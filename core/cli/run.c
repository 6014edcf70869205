#include <signal.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "measure/session.h"

#define BAR_WIDTH 30
#define REDRAW_NS (100 * NS_PER_MS)

/* Static for the signal handlers, and never closed, since they stay installed. */
static struct control control;

static void on_signal(int number)
{
    if (number == SIGUSR1)
        control_send(&control, 0, number);
    else if (number == SIGUSR2)
        control_send(&control, PERFRIG_COMMAND_SNAPSHOT, number);
    else
        control_send(&control, PERFRIG_COMMAND_STOP, number);
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        struct sigaction before = {0};

        sigaction(numbers[i], &action, &before);
        if (numbers[i] == SIGHUP && before.sa_handler == SIG_IGN) /* under nohup */
            sigaction(SIGHUP, &before, NULL);
    }
}

/* The cursor stays at the start of the line, so whatever is printed next replaces the bar. */
static void draw_progress(void *context, const struct session_progress *progress)
{
    uint64_t *drawn_at_ns = context;

    if (!progress) {
        if (*drawn_at_ns)
            fputs("\033[K", stderr);
    } else if (clock_now_ns() - *drawn_at_ns >= REDRAW_NS) {
        unsigned long long seconds = (progress->left_ns + NS_PER_S - 1) / NS_PER_S;

        fputc('[', stderr);
        for (int i = 0; i < BAR_WIDTH; i++)
            fputc(i < progress->share_done * BAR_WIDTH ? '#' : '.', stderr);
        fprintf(stderr, "] run %llu, %llu:%02llu left\033[K\r",
                (unsigned long long)progress->runs_done, seconds / 60, seconds % 60);
        *drawn_at_ns = clock_now_ns();
    }
    fflush(stderr);
}

static struct perfrig_error *run_job(struct cli *cli, const struct job *job)
{
    uint64_t drawn_at_ns = 0;
    const struct session_options options = {
        .job = job,
        .notices = &cli->notices,
        .control = &control,
        .progress = !job->run.interval_ns && isatty(STDERR_FILENO) ? draw_progress : NULL,
        .context = &drawn_at_ns,
    };
    struct session *session;

    TRY(control_open(&control));
    TRY(session_open(&options, &session));
    catch_signals();
    if (!job->workloads.count && !job->run.duration_ns && isatty(STDERR_FILENO))
        fputs("perfrig: measuring until Ctrl-C\n", stderr);

    struct perfrig_error *error = session_run(session);
    cli->stop_signal = session_stop_signal(session);
    session_close(session);
    return error;
}

static struct perfrig_error *run(struct cli *cli)
{
    return cli_with_job(cli, run_job);
}

const struct cli_command cli_run = {
    .name = "run",
    .usage =
        "[JOB.ini] [-e EVENTS]... [-s SECTION.KEY=VALUE]... [-o TYPE[:PATH]]... [-- COMMAND...]",
    .summary = "Measure a command, a process or the system",
    .details = "Examples:\n"
               "  perfrig run -- make                       the usual events, as a table\n"
               "  perfrig run -e '{cycles,instructions}' -s run.repeat=10 -- ./solver\n"
               "  perfrig run -e '{cpu-clock}:S' -o hotspots -- ./solver\n"
               "  perfrig run membw -s run.duration=5s      a job that comes with perfrig\n\n"
               "Exit status: 0 measured, 1 a check failed, 2 wrong usage or job, 3 cannot be\n"
               "measured here, 4 the workload failed, 5 output failed, 128+N stopped by signal N.",
    .options = CLI_EVENTS | CLI_SETTINGS | CLI_OUTPUTS,
    .max_operands = 1,
    .run = run,
};
