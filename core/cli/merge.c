/* perfrig merge: the results of ranks or hosts as one, through any sinks. */
#include "cli/replay.h"

static struct perfrig_error *run_merge(struct cli *cli)
{
    return cli_replay(cli, REPLAY_MERGE);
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
