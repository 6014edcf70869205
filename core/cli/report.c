/* perfrig report: a recording or a results file, through any sinks. */
#include "cli/replay.h"

static struct perfrig_error *run_report(struct cli *cli)
{
    return cli_replay(cli, REPLAY_REPORT);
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
