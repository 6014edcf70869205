/* The command line after the command's name. */
#ifndef CORE_CLI_ARGUMENTS_H
#define CORE_CLI_ARGUMENTS_H

#include "cli/cli.h"

/* argv[0] is the command's name. With --help among them, the others are not checked. */
struct perfrig_error *arguments_parse(const struct cli_command *command, int argc, char **argv,
                                      struct cli *cli, bool *wants_help);
void arguments_list_commands(const struct cli_command *const *commands, FILE *file);
void arguments_describe(const struct cli_command *command);

#endif
