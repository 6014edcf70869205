/* The two forms of `perfrig plugin`. */
#ifndef CORE_CLI_PLUGIN_COMMANDS_H
#define CORE_CLI_PLUGIN_COMMANDS_H

#include "cli/cli.h"

struct perfrig_error *plugin_new(const char *kind, const char *name, const char *folder);
struct perfrig_error *plugin_test(struct cli *cli, const char *path);

#endif
