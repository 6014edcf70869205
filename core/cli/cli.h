/* What the commands share. */
#ifndef CORE_CLI_CLI_H
#define CORE_CLI_CLI_H

#include <stdio.h>

#include "job/job.h"

enum cli_option {
    CLI_EVENTS = 1 << 0,   /* -e, and -- COMMAND */
    CLI_SETTINGS = 1 << 1, /* -s */
    CLI_OUTPUTS = 1 << 2,  /* -o */
    CLI_JSON = 1 << 3,
    CLI_SYSROOT = 1 << 4,
    CLI_SNAPSHOT = 1 << 5,
    CLI_VERIFY = 1 << 6,
    CLI_COMPLETE = 1 << 7,
};

struct cli {
    const struct cli_command *const *commands; /* all of them, and then NULL */
    struct arena arena;
    struct notices notices;     /* shown on standard error; their status is the exit status */
    struct job_request request; /* -e, -s, -o and the command; no path */
    string_list operands;
    bool json;
    bool verify;
    const char *sysroot;
    const char *snapshot;
    const char *complete;
    int stop_signal; /* set by a command that a signal cut short: exit with 128 + it */
};

/* main parses the arguments, reports the returned error, and checks standard output. */
struct cli_command {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const char *details; /* the rest of --help; may be NULL */
    unsigned options;    /* enum cli_option */
    size_t min_operands;
    size_t max_operands;
    struct perfrig_error *(*run)(struct cli *cli);
};

/* Loads the job of `run` or `plan`, and hands it to `use`. */
typedef struct perfrig_error *(*cli_job_fn)(struct cli *cli, const struct job *job);
struct perfrig_error *cli_with_job(struct cli *cli, cli_job_fn use);

/* Prints text with control characters made visible, so that it cannot drive a terminal. */
void cli_put_text(const char *text, FILE *file);
/* The same from that column on. At a terminal, lines are broken between words and go on indented.
 */
void cli_put_wrapped(const char *text, size_t column, size_t indent, FILE *file);
/* Prints lines. Where a terminal is too narrow for them, it fills each paragraph anew. */
void cli_put_paragraphs(const char *text, FILE *file);
/* Prints a line of a list: its second column, after `used` characters of the first. */
void cli_put_column(const char *text, size_t used, size_t column, FILE *file);
/* The width of its terminal; 0 for a file or a pipe, where lines are not broken. */
size_t cli_width(FILE *file);
/* Prints a jansson document on standard output and releases it. NULL means no memory. */
struct json_t;
struct perfrig_error *cli_put_json(struct json_t *document);

extern const struct cli_command cli_run, cli_plan, cli_report, cli_compare, cli_merge, cli_trend,
    cli_list, cli_doctor, cli_plugin, cli_help;

#endif
