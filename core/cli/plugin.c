#include <string.h>

#include "cli/plugin/commands.h"

#define USAGE "new pmu|sink NAME DIR | test FILE.so [-s KEY=VALUE]..."

static struct perfrig_error *run(struct cli *cli)
{
    const char *const *words = cli->operands.items;
    size_t count = cli->operands.count;

    if (!strcmp(words[0], "new") && count == 4 && !cli->request.settings.count)
        return plugin_new(words[1], words[2], words[3]);
    if (!strcmp(words[0], "test") && count == 2)
        return plugin_test(cli, words[1]);
    return error_remedy(error_new(PERFRIG_BAD_INPUT, "wrong arguments for perfrig plugin"),
                        "usage: perfrig plugin " USAGE);
}

const struct cli_command cli_plugin = {
    .name = "plugin",
    .usage = USAGE,
    .summary = "start a backend or a sink of your own, or test one",
    .details =
        "`new` writes a small meson project that builds pmu-NAME.so or sink-NAME.so.\n"
        "`test` checks a plugin against the rules of the ABI, in a child process, and exits\n"
        "with 1 if it breaks one. Give it options as -s KEY=VALUE or -s sink.NAME.KEY=VALUE.",
    .options = CLI_SETTINGS,
    .min_operands = 1,
    .max_operands = 4,
    .run = run,
};
