#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/exit_guard.h"
#include "lib/spelling.h"

static const struct cli_command *const commands[] = {
    &cli_run,  &cli_plan,   &cli_report, &cli_compare, &cli_merge, &cli_trend,
    &cli_list, &cli_doctor, &cli_plugin, &cli_help,    NULL,
};

static const struct {
    const char *name;
    const char *instead;
} perf_commands[] = {
    {"stat", "run -- COMMAND"},
    {"record", "run -e 'cycles:S | cpu-clock:S' -o perfdata -- COMMAND"},
    {"script", "report perf.data -o jsonl"},
    {"top", "run -e 'cycles:S | cpu-clock:S' -o top"},
};

static void describe_commands(FILE *file)
{
    arguments_list_commands(commands, file);
    cli_put_paragraphs(
        "\nTry `perfrig run -- ls`. `perfrig help` lists what more there is to read, and\n"
        "`perfrig --version` gives the version.",
        file);
}

static void show_notice(void *context, const struct perfrig_error *notice)
{
    const char *lead = notice->status == PERFRIG_OK ? "perfrig: warning: " : "perfrig: ";
    size_t column = strlen(lead);

    (void)context;
    flockfile(stderr);
    fputs(lead, stderr);
    if (notice->place) {
        cli_put_text(notice->place, stderr);
        column += strlen(notice->place) + strlen(": ");
        /* After a long path, not even a word may fit. */
        if (cli_width(stderr) && column + strcspn(notice->cause, " ") > cli_width(stderr)) {
            fputs(":\n    ", stderr);
            column = 4;
        } else {
            fputs(": ", stderr);
        }
    }
    cli_put_wrapped(notice->cause, column, 4, stderr);
    if (notice->remedy) {
        fputs("\n  ", stderr);
        cli_put_wrapped(notice->remedy, 2, 2, stderr);
    }
    if (*notice->topic) {
        fputs("\n  see `perfrig help ", stderr);
        cli_put_text(notice->topic, stderr);
        fputc('`', stderr);
    }
    fputc('\n', stderr);
    funlockfile(stderr);
}

static struct perfrig_error *run_command(const struct cli_command *command, int argc, char **argv,
                                         struct cli *cli)
{
    bool wants_help = false;

    TRY(error_topic(arguments_parse(command, argc, argv, cli, &wants_help), command->name, NULL));
    if (!wants_help)
        return command->run(cli);
    arguments_describe(command);
    return NULL;
}

static struct perfrig_error *dispatch(int argc, char **argv, struct cli *cli)
{
    if (argc < 2) {
        describe_commands(stderr);
        cli->notices.status = PERFRIG_BAD_INPUT;
        return NULL;
    }

    const char *name = argv[1];
    if (!strcmp(name, "--version")) {
        puts("perfrig " PERFRIG_VERSION);
        return NULL;
    }
    if (!strcmp(name, "--help") || !strcmp(name, "-h")) {
        describe_commands(stdout);
        return NULL;
    }

    struct spelling spelling = {.word = name};
    for (const struct cli_command *const *command = commands; *command; command++) {
        if (!strcmp(name, (*command)->name))
            return run_command(*command, argc - 1, argv + 1, cli);
        spelling_offer(&spelling, (*command)->name);
    }
    struct perfrig_error *error = error_new(PERFRIG_BAD_INPUT, "unknown command '%s'", name);
    for (size_t i = 0; i < ARRAY_LENGTH(perf_commands); i++)
        if (!strcmp(name, perf_commands[i].name))
            return error_remedy(error, "for perf %s, use: perfrig %s", name,
                                perf_commands[i].instead);
    if (spelling.best[0])
        return error_remedy(error, "did you mean `perfrig %s`?", spelling.best);
    return error_remedy(error, "`perfrig --help` lists the commands");
}

static void do_nothing(int number)
{
    (void)number;
}

/* A closed pipe or a size limit is then a write error. Ignoring them would pass to workloads. */
static void survive_write_signals(void)
{
    static const int numbers[] = {SIGPIPE, SIGXFSZ};

    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
        if (signal(numbers[i], do_nothing) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

/* Or a file of ours would get that number, and with it the messages. These still act as closed. */
static struct perfrig_error *fill_closed_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && errno == EBADF && open("/dev/null", O_PATH | O_CLOEXEC) < 0)
            return error_errno(PERFRIG_SYSTEM_ERROR, errno, "descriptor %d is closed", fd);
    return NULL;
}

int main(int argc, char **argv)
{
    static char error_line[BUFSIZ];
    struct cli cli = {.commands = commands, .notices = NOTICES_INIT};

    /* Whole lines, so that the messages of parallel ranks do not mix. */
    setvbuf(stderr, error_line, _IOLBF, sizeof(error_line));
    survive_write_signals();
    exit_guard_raise();
    cli.notices.show = show_notice;
    notices_fail(&cli.notices, fill_closed_descriptors() ?: dispatch(argc, argv, &cli));
    if (fflush(stdout) || ferror(stdout))
        notices_fail(&cli.notices,
                     error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot write standard output"));

    int status = notices_status(&cli.notices);
    exit_guard_lower();
    notices_free(&cli.notices);
    arena_free(&cli.arena);
    return cli.stop_signal && status != PERFRIG_SYSTEM_ERROR ? 128 + cli.stop_signal : status;
}
