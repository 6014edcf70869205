/* What report, compare and merge share. */
#ifndef CORE_CLI_REPLAY_H
#define CORE_CLI_REPLAY_H

#include "cli/cli.h"
#include "replay/replay.h"

/* Sends the files that the operands name through the sinks. */
struct perfrig_error *cli_replay(struct cli *cli, enum replay_kind kind);

#endif
