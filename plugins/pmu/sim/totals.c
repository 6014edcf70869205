#include "totals.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/try.h"
#include "functions.h"

/* What follows the prefix, or NULL. */
static char *after(char *text, const char *prefix)
{
    return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* False if the file has no whole summary. */
static bool read_counts(FILE *file, struct valgrind_totals *totals)
{
    struct columns columns = {0};
    char *line = NULL;
    size_t capacity = 0;
    bool is_whole = false;

    while (!is_whole && getline(&line, &capacity, file) > 0) {
        if (after(line, "events:"))
            columns = columns_named(after(line, "events:"));
        is_whole = after(line, "summary:") && strchr(line, '\n');
    }
    if (is_whole) {
        columns_add(&columns, after(line, "summary:"), totals->sums);
        totals->columns &= columns.present;
    }
    free(line);
    return is_whole;
}

/* Valgrind loads its own tool's symbols at each exec, but not after a fork. */
static bool shows_exec(FILE *log)
{
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;

    while (!found && getline(&line, &capacity, log) > 0)
        found = strstr(line, "Reading syms from") &&
                (strstr(line, "/cachegrind-") || strstr(line, "/callgrind-"));
    free(line);
    return found;
}

static struct perfrig_error *unreadable(const struct perfrig_host *host, const char *name)
{
    return host->error(host, PERFRIG_SYSTEM_ERROR, NULL, "cannot read Valgrind's %s: %s", name,
                       strerror(errno));
}

static struct perfrig_error *read_entry(const struct perfrig_host *host,
                                        const struct perfrig_pass *pass, DIR *folder, char *name,
                                        struct valgrind_totals *totals)
{
    const char *process = after(name, COUNTS_PREFIX);

    if (!process && !after(name, LOG_PREFIX))
        return NULL;

    /* The workload can write here, and may run as another user. */
    int fd = openat(dirfd(folder), name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file) {
        struct perfrig_error *error = unreadable(host, name);

        if (fd >= 0)
            close(fd);
        return error;
    }
    if (!process) {
        totals->processes++;
        totals->programs += shows_exec(file);
    } else if (read_counts(file, totals)) {
        ++*(strchr(process, '.') ? &totals->parts : &totals->finished);
        if (pass->add_function && !fseek(file, 0, SEEK_SET))
            valgrind_functions_read(file, pass);
    }
    fclose(file);
    return NULL;
}

struct perfrig_error *valgrind_totals_read(const struct perfrig_host *host,
                                           const struct perfrig_pass *pass,
                                           struct valgrind_totals *totals)
{
    DIR *entries = opendir(pass->folder);
    struct perfrig_error *error = NULL;

    if (!entries)
        return unreadable(host, pass->folder);
    *totals = (struct valgrind_totals){.columns = UINT64_MAX};
    for (struct dirent *entry; !error && (entry = readdir(entries));)
        error = read_entry(host, pass, entries, entry->d_name, totals);
    closedir(entries);
    return error;
}
