/* perfrig compare: saved results, judged against earlier ones. */
#include "cli/replay.h"

static struct perfrig_error *run_compare(struct cli *cli)
{
    return cli_replay(cli, REPLAY_COMPARE);
}

const struct cli_command cli_compare = {
    .name = "compare",
    .usage = "OLD.json NEW.json [OPTIONS]",
    .summary = "judge saved results against earlier ones",
    .details =
        "Applies NEW's checks with OLD as their baseline, and shows each measure's ratio to\n"
        "OLD. To add a check: -s check.time.compare=wall_time -s check.time.tolerance=5%\n"
        "To decide, a check needs several runs in each file: measure with -s run.repeat=10\n",
    .options = CLI_SETTINGS | CLI_OUTPUTS,
    .min_operands = 2,
    .max_operands = 2,
    .run = run_compare,
};
