/* The commands that send stored data through the sinks: report, compare and merge. */
#include "replay/replay.h"
#include "cli/cli.h"
#include "cli/signals.h"

static struct perfrig_error *replay_operands(struct cli *cli, enum replay_kind kind)
{
    struct replay_request request = {
        .kind = kind,
        .paths = cli->operands,
        .job = cli->request,
        .adds_default_sink = true,
        .notices = &cli->notices,
        .stop = &signals_stop,
    };
    struct replay *replay;

    TRY(replay_open(&request, &replay));
    signals_catch(NULL);

    struct perfrig_error *error = replay_run(replay);
    cli->stop_signal = signals_stop;
    replay_close(replay);
    return error;
}

static struct perfrig_error *run_report(struct cli *cli)
{
    return replay_operands(cli, REPLAY_REPORT);
}

const struct cli_command cli_report = {
    .name = "report",
    .usage = "FILE [-s SECTION.KEY=VALUE]... [-o TYPE[:PATH]]...",
    .summary = "send a perf.data recording or a results file through any sinks",
    .details = "FILE may be a directory from `perf record --threads`, or - for standard input.\n"
               "Without -o, a recording shows its hot spots; counts and results show as a table.\n"
               "A damaged recording gives its whole records, the byte offset, and exit status 2.\n",
    .options = CLI_SETTINGS | CLI_OUTPUTS,
    .min_operands = 1,
    .max_operands = 1,
    .run = run_report,
};

static struct perfrig_error *run_compare(struct cli *cli)
{
    return replay_operands(cli, REPLAY_COMPARE);
}

const struct cli_command cli_compare = {
    .name = "compare",
    .usage = "OLD NEW [OPTIONS]",
    .summary = "judge saved results or a recording against earlier ones",
    .details =
        "Applies NEW's checks with OLD as their baseline, and shows each measure's ratio to\n"
        "OLD. To add a check: -s check.time.compare=wall_time -s check.time.tolerance=5%\n"
        "To decide, a check needs several runs in each file: measure with -s run.repeat=10\n"
        "Two recordings, or results with profiles, show the functions that changed.\n"
        "A recording takes its names from the programs' files, so keep each build's files\n"
        "where they were recorded: build OLD and NEW in different folders.\n",
    .options = CLI_SETTINGS | CLI_OUTPUTS,
    .min_operands = 2,
    .max_operands = 2,
    .run = run_compare,
};

static struct perfrig_error *run_merge(struct cli *cli)
{
    return replay_operands(cli, REPLAY_MERGE);
}

const struct cli_command cli_merge = {
    .name = "merge",
    .usage = "RESULTS.json... [-s SECTION.KEY=VALUE]... [-o TYPE[:PATH]]...",
    .summary = "join the results of ranks or hosts into one",
    .details = "Sums the counts, computes the metrics anew, and shows how ranks and hosts differ.\n"
               "A file that is missing, given twice, damaged, or from another job or launch is\n"
               "named; the rest are merged, and the exit status is 2.\n",
    .options = CLI_SETTINGS | CLI_OUTPUTS,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_merge,
};
