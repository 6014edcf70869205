/* What `list` and `doctor` both look at: the machine, the plugins, and the backends' events. */
#ifndef CORE_CLI_INVENTORY_H
#define CORE_CLI_INVENTORY_H

#include <jansson.h>

#include "cli/cli.h"
#include "plugin/catalog.h"

#define MISSING_SHOWN 48

struct listed_event {
    const struct backend *backend;
    const char *spec;
    const char *description; /* "" if none */
    const char *unavailable; /* NULL if this machine has it */
};

struct listed_job {
    const char *name;
    const char *path;
    const char *comment; /* the lines that its file begins with, which say what it is for */
};

struct inventory {
    struct cli *cli;
    struct job_request request;
    struct job *job; /* of -s alone, for the backends' options */
    struct services services;
    struct registry *registry;
    plugin_info_list plugins;
    VEC(struct listed_event) events; /* backend by backend */
    VEC(struct listed_job) jobs;
    bool has_match;
};

struct perfrig_error *inventory_open(struct cli *cli, string_list settings,
                                     struct inventory *inventory);
/* Finds the plugins too. A backend that fails to list becomes an unavailable plugin. */
struct perfrig_error *inventory_find_events(struct inventory *inventory);
struct perfrig_error *inventory_find_jobs(struct inventory *inventory);
void inventory_close(struct inventory *inventory);

/* Whether the text holds the pattern, in any letter case. It sets has_match. */
bool inventory_matches(struct inventory *inventory, const char *text, const char *pattern);

/* A JSON string, even of bytes that are not UTF-8; JSON's null for NULL. */
json_t *inventory_text(const char *text);
json_t *inventory_texts(const string_list *texts);

/* Prints "  NAME  TEXT" and a newline, with the name padded to a width. */
void inventory_put_row(const char *name, size_t width, const char *text);
/* Prints a line: the indent, the label and the text. Nothing if the text is NULL. */
void inventory_put_line(int indent, const char *label, const char *text);
/* Prints up to `limit` names with commas between, in indented lines that fit a terminal. */
void inventory_put_names(int indent, const string_list *names, size_t limit);

#endif
