#include "cli/replay.h"

#include "cli/signals.h"

struct perfrig_error *cli_replay(struct cli *cli, enum replay_kind kind)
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
