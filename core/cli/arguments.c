#include "cli/arguments.h"

#include <getopt.h>
#include <string.h>

#include "lib/spelling.h"

#define COMMAND_COLUMN 12
#define FLAG_COLUMN 32

enum {
    OPERAND = 1,
    LONG_ONLY = 256,
    JSON = LONG_ONLY,
    SYSROOT,
    SNAPSHOT,
    VERIFY,
    COMPLETE
};

static const struct flag {
    int key;
    unsigned option; /* the commands that take it; 0 for all */
    const char *name;
    const char *value;
    const char *help;
} flags[] = {
    {'e', CLI_EVENTS, "event", "EVENTS", "add events: a,b are two groups, {a,b} is one"},
    {'M', CLI_EVENTS, "metrics", "NAME[,NAME]", "add the CPU vendor's metrics, or groups of them"},
    {'s', CLI_SETTINGS, "set", "SECTION.KEY=VALUE", "set a job key, such as run.repeat=5"},
    {'o', CLI_OUTPUTS, "output", "TYPE[:PATH]", "use this sink instead of the job's"},
    {JSON, CLI_JSON, "json", NULL, "print JSON"},
    {SYSROOT, CLI_SYSROOT, "sysroot", "DIR", "take sys/ and proc/ from DIR, not this machine"},
    {SNAPSHOT, CLI_SNAPSHOT, "snapshot", "DIR", "copy what --sysroot needs into DIR"},
    {VERIFY, CLI_VERIFY, "verify", NULL, "check the counts of workloads of known cost"},
    {COMPLETE, CLI_COMPLETE, "complete", "WHAT",
     "for shells: each topic, setting, sink or job that starts so"},
    {'h', 0, "help", NULL, "show this"},
};

static bool takes(const struct cli_command *command, const struct flag *flag)
{
    return !flag->option || (command->options & flag->option);
}

void arguments_list_commands(const struct cli_command *const *commands, FILE *file)
{
    cli_put_paragraphs("usage: perfrig COMMAND [ARGUMENTS]\n\n"
                       "Measures programs and machines with Linux performance counters.\n\n",
                       file);
    for (; *commands; commands++)
        cli_put_column((*commands)->summary, (size_t)fprintf(file, "  %s", (*commands)->name),
                       COMMAND_COLUMN, file);
}

void arguments_describe(const struct cli_command *command)
{
    size_t lead = (size_t)printf("usage: perfrig %s ", command->name);

    cli_put_wrapped(command->usage, lead, 4, stdout);
    fputs("\n\n", stdout);
    cli_put_paragraphs(command->summary, stdout);
    putchar('\n');
    for (const struct flag *flag = flags; flag < flags + ARRAY_LENGTH(flags); flag++) {
        if (!takes(command, flag))
            continue;
        int width = flag->key < LONG_ONLY ? printf("  -%c, ", flag->key) : printf("      ");
        width += printf("--%s%s%s", flag->name, flag->value ? " " : "", flag->value ?: "");
        cli_put_column(flag->help, (size_t)width, FLAG_COLUMN, stdout);
    }
    if (command->details) {
        putchar('\n');
        cli_put_paragraphs(command->details, stdout);
    }
}

static struct perfrig_error *with_usage(const struct cli_command *command,
                                        struct perfrig_error *error)
{
    return error_remedy(error, "usage: perfrig %s %s", command->name, command->usage);
}

/* What stands for an option of perf stat or perf record; NULL if it is none of the usual ones. */
static const char *instead_of_perf_option(const char *word)
{
    static const struct {
        char letter;
        const char *name;
        const char *setting;
    } options[] = {
        {'a', "all-cpus", "run.target=system"},    {'p', "pid", "run.target=pid:N"},
        {'G', "cgroup", "run.target=cgroup:PATH"}, {'C', "cpu", "run.cpus=0-3"},
        {'A', "no-aggr", "run.per=cpu"},           {0, "per-core", "run.per=core"},
        {0, "per-socket", "run.per=socket"},       {0, "per-thread", "run.per=thread"},
        {'r', "repeat", "run.repeat=N"},           {'I', "interval-print", "run.interval=100ms"},
        {'D', "delay", "run.delay=100ms"},         {'F', "freq", "sampling.frequency=N"},
        {'c', "count", "sampling.period=N"},       {'g', "call-graph", "sampling.callchain=fp"},
    };
    size_t length = strcspn(word + 2, "=");

    for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
        if (word[1] == options[i].letter || (word[1] == '-' && strlen(options[i].name) == length &&
                                             !strncmp(word + 2, options[i].name, length)))
            return options[i].setting;
    return NULL;
}

static struct perfrig_error *lacks_dashes(struct perfrig_error *error)
{
    return error_remedy(error, "to measure a program, put -- before it");
}

static struct perfrig_error *unknown_option(const struct cli_command *command, const char *word,
                                            const struct cli *cli)
{
    struct perfrig_error *error =
        error_new(PERFRIG_BAD_INPUT, "perfrig %s has no option %s", command->name, word);
    struct spelling spelling = {.word = word + strspn(word, "-")};
    bool runs_commands = command->options & CLI_EVENTS;

    if (runs_commands && instead_of_perf_option(word))
        return error_remedy(error, "for perf's option, write -s %s%s", instead_of_perf_option(word),
                            cli->operands.count ? "; for a program's, put -- before the program"
                                                : "");
    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++)
        if (takes(command, &flags[i]))
            spelling_offer(&spelling, flags[i].name);
    if (spelling.best[0])
        return error_remedy(error, "did you mean --%s?", spelling.best);
    return runs_commands && cli->operands.count ? lacks_dashes(error) : with_usage(command, error);
}

static string_list *list_for(struct cli *cli, int key)
{
    switch (key) {
    case 'e':
        return &cli->request.events;
    case 'M':
        return &cli->request.metrics;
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
    if (cli->operands.count <= command->max_operands)
        return NULL;

    struct perfrig_error *error = error_new(PERFRIG_BAD_INPUT, "unexpected argument '%s'",
                                            cli->operands.items[command->max_operands]);
    return (command->options & CLI_EVENTS) && !cli->request.command ? lacks_dashes(error)
                                                                    : with_usage(command, error);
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
        int found = -1;
        int key = getopt_long(argc, argv, short_options, long_options, &found);

        if (key == -1)
            return take_rest(command, argv + optind, cli);
        /* A later option could make an abbreviation ambiguous, and break the scripts that use it.
         */
        if (key == '?' ||
            (found >= 0 && strcspn(word + 2, "=") != strlen(long_options[found].name)))
            return unknown_option(command, word, cli);
        if (key == ':')
            return with_usage(command, error_new(PERFRIG_BAD_INPUT, "%s needs a value", word));
        if ((*wants_help = key == 'h'))
            return NULL;
        if (key == JSON)
            cli->json = true;
        else if (key == VERIFY)
            cli->verify = true;
        else if (key == SYSROOT)
            cli->sysroot = optarg;
        else if (key == COMPLETE)
            cli->complete = optarg;
        else if (key == SNAPSHOT)
            cli->snapshot = optarg;
        else
            TRY_ALLOC(VEC_PUSH(&cli->arena, list_for(cli, key), optarg));
    }
}
