#include "cli/arguments.h"

#include <getopt.h>
#include <string.h>

#include "base/spelling.h"

enum {
    OPERAND = 1,
    LONG_ONLY = 256,
    JSON = LONG_ONLY,
    SYSROOT,
    SNAPSHOT
};

static const struct flag {
    int key;
    unsigned option; /* the commands that take it; 0 for all */
    const char *name;
    const char *value;
    const char *help;
} flags[] = {
    {'e', CLI_EVENTS, "event", "EVENTS", "add events: a,b are two groups, {a,b} is one"},
    {'s', CLI_SETTINGS, "set", "SECTION.KEY=VALUE", "set a job key, such as run.repeat=5"},
    {'o', CLI_OUTPUTS, "output", "TYPE[:PATH]", "use this sink instead of the job's"},
    {JSON, CLI_JSON, "json", NULL, "print JSON"},
    {SYSROOT, CLI_SYSROOT, "sysroot", "DIR", "take sys/ and proc/ from DIR, not this machine"},
    {SNAPSHOT, CLI_SNAPSHOT, "snapshot", "DIR", "copy what --sysroot needs into DIR"},
    {'h', 0, "help", NULL, "show this"},
};

static bool takes(const struct cli_command *command, const struct flag *flag)
{
    return !flag->option || (command->options & flag->option);
}

void arguments_describe(const struct cli_command *command)
{
    printf("usage: perfrig %s %s\n\n%s\n\n", command->name, command->usage, command->summary);
    for (const struct flag *flag = flags; flag < flags + ARRAY_LENGTH(flags); flag++) {
        if (!takes(command, flag))
            continue;
        int width = flag->key < LONG_ONLY ? printf("  -%c, ", flag->key) : printf("      ");
        width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s%s\n", 32 - width, "", flag->help);
    }
    if (command->details)
        printf("\n%s\n", command->details);
}

static struct perfrig_error *with_usage(const struct cli_command *command,
                                        struct perfrig_error *error)
{
    return error_remedy(error, "usage: perfrig %s %s", command->name, command->usage);
}

static struct perfrig_error *unknown_option(const struct cli_command *command, const char *word)
{
    struct perfrig_error *error =
        error_new(PERFRIG_BAD_INPUT, "perfrig %s has no option %s", command->name, word);
    struct spelling spelling = {.word = word + strspn(word, "-")};

    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++)
        if (takes(command, &flags[i]))
            spelling_offer(&spelling, flags[i].name);
    if (spelling.best[0])
        return error_remedy(error, "did you mean --%s?", spelling.best);
    return with_usage(command, error);
}

static string_list *list_for(struct cli *cli, int key)
{
    switch (key) {
    case 'e':
        return &cli->request.events;
    case 's':
        return &cli->request.settings;
    case 'o':
        return &cli->request.outputs;
    default:
        return &cli->operands;
    }
}

/* What follows "--" is the workload, or more operands for a command that runs none. */
static struct perfrig_error *take_rest(const struct cli_command *command, char **rest,
                                       struct cli *cli)
{
    if (*rest && (command->options & CLI_EVENTS))
        cli->request.command = (const char *const *)rest;
    else
        for (; *rest; rest++)
            TRY_ALLOC(VEC_PUSH(&cli->arena, &cli->operands, *rest));

    if (cli->operands.count < command->min_operands)
        return with_usage(command, error_new(PERFRIG_BAD_INPUT, "an argument is missing"));
    if (cli->operands.count > command->max_operands)
        return with_usage(command, error_new(PERFRIG_BAD_INPUT, "unexpected argument '%s'",
                                             cli->operands.items[command->max_operands]));
    return NULL;
}

struct perfrig_error *arguments_parse(const struct cli_command *command, int argc, char **argv,
                                      struct cli *cli, bool *wants_help)
{
    struct option long_options[ARRAY_LENGTH(flags) + 1] = {0};
    /* "-" returns operands in their place, so that options may follow them. */
    char short_options[2 * ARRAY_LENGTH(flags) + 3] = "-:";
    struct option *next_long = long_options;
    char *next_short = short_options + 2;

    for (const struct flag *flag = flags; flag < flags + ARRAY_LENGTH(flags); flag++) {
        if (!takes(command, flag))
            continue;
        *next_long++ = (struct option){flag->name, flag->value != NULL, NULL, flag->key};
        if (flag->key < LONG_ONLY)
            next_short += sprintf(next_short, "%c%s", flag->key, flag->value ? ":" : "");
    }

    for (;;) {
        const char *word = argv[optind];
        int key = getopt_long(argc, argv, short_options, long_options, NULL);

        if (key == -1)
            return take_rest(command, argv + optind, cli);
        if (key == '?')
            return unknown_option(command, word);
        if (key == ':')
            return with_usage(command, error_new(PERFRIG_BAD_INPUT, "%s needs a value", word));
        if ((*wants_help = key == 'h'))
            return NULL;
        if (key == JSON)
            cli->json = true;
        else if (key == SYSROOT)
            cli->sysroot = optarg;
        else if (key == SNAPSHOT)
            cli->snapshot = optarg;
        else
            TRY_ALLOC(VEC_PUSH(&cli->arena, list_for(cli, key), optarg));
    }
}
