#include <malloc.h>

#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "measure/session.h"

/* Static for the signal handlers, and never closed, since they stay installed. */
static struct control control;

/* Samples pass through blocks of megabytes, which glibc would give back and fault in again. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

static struct perfrig_error *run_job(struct cli *cli, const struct job *job)
{
    struct progress_bar bar = {0};
    const struct session_options options = {
        .job = job,
        .notices = &cli->notices,
        .control = &control,
        .progress = isatty(STDERR_FILENO) ? progress_draw : NULL,
        .context = &bar,
    };
    struct session *session;

    TRY(control_open(&control));
    keep_freed_memory();
    TRY(session_open(&options, &session));
    signals_catch(&control);
    if (!job->workloads.count && !job->run.duration_ns && isatty(STDERR_FILENO))
        fputs("perfrig: measuring until Ctrl-C\n", stderr);

    struct perfrig_error *error = session_run(session);
    cli->stop_signal = session_stop_signal(session);
    /* It was still waiting for a sink's reader. */
    if (error && error->code == EINTR && signals_stop) {
        cli->stop_signal = signals_stop;
        error->status = PERFRIG_OK;
    }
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
        "[JOB.ini] [-e EVENTS]... [-M METRICS]... [-s SECTION.KEY=VALUE]... [-o TYPE[:PATH]]... "
        "[-- COMMAND...]",
    .summary = "measure a command, a process or the system",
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
