#include "common/pmu/tracefs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/try.h"

#define USUAL_ROOT "/sys/kernel/tracing"

static struct perfrig_error *note_entry(void *found, const char *name)
{
    (void)name;
    *(bool *)found = true;
    return NULL;
}

static struct perfrig_error *try_root(struct tracefs *tracefs, const char *root)
{
    const struct perfrig_host *host = tracefs->host;
    char path[PATH_MAX];
    const char *text;
    bool found = false;

    if (tracefs->root[0])
        return NULL;
    snprintf(path, sizeof(path), "%s/events", root);
    TRY(host->machine->list_folder(host, path, note_entry, &found));
    if (found) {
        snprintf(tracefs->root, sizeof(tracefs->root), "%s", root);
        return NULL;
    }
    TRY(host->machine->read_file(host, path, &text));
    tracefs->is_forbidden |= !text && errno == EACCES;
    return NULL;
}

struct perfrig_error *tracefs_find(struct tracefs *tracefs)
{
    const char *mounts = NULL;
    char root[1024], type[16];

    TRY(try_root(tracefs, USUAL_ROOT));
    if (!tracefs->root[0])
        TRY(tracefs->host->machine->read_file(tracefs->host, "/proc/mounts", &mounts));
    for (const char *line = mounts; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (sscanf(line, "%*s %1023s %15s", root, type) == 2 && !strcmp(type, "tracefs"))
            TRY(try_root(tracefs, root));
    }

    /* debugfs mounts it on first use. Being shut out of debugfs says nothing about tracefs. */
    bool is_forbidden = tracefs->is_forbidden;
    TRY(try_root(tracefs, "/sys/kernel/debug/tracing"));
    tracefs->is_forbidden = is_forbidden;
    return NULL;
}

struct perfrig_error *tracefs_refuse(const struct perfrig_host *host, bool is_forbidden)
{
    if (is_forbidden)
        return host->error(host, PERFRIG_UNAVAILABLE, "run perfrig with sudo",
                           "this user may not read tracefs, which describes tracepoints");
    return host->error(host, PERFRIG_UNAVAILABLE, "sudo mount -t tracefs nodev " USUAL_ROOT,
                       "tracefs, which describes tracepoints, is not mounted");
}

bool tracefs_is_probe(const char *name)
{
    static const char *const prefixes[] = {"uprobe:", "uretprobe:", "usdt:", "kprobe:"};

    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return false;
}
