/* Tracepoints, as tracefs numbers them. */
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"

#define USUAL_ROOT "/sys/kernel/tracing"

struct tracefs {
    const struct perfrig_host *host;
    char root[PATH_MAX / 2]; /* "" if it cannot be read */
    bool is_forbidden;
};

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

static struct perfrig_error *find_tracefs(struct tracefs *tracefs)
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

static struct perfrig_error *refuse(const struct perfrig_host *host, bool is_forbidden)
{
    if (is_forbidden)
        return host->error(host, PERFRIG_UNAVAILABLE, "run perfrig with sudo",
                           "this user may not read tracefs, which describes tracepoints");
    return host->error(host, PERFRIG_UNAVAILABLE, "sudo mount -t tracefs nodev " USUAL_ROOT,
                       "tracefs, which describes tracepoints, is not mounted");
}

/* *id is NULL if there is no such tracepoint; errno then says why. */
static struct perfrig_error *read_id(const struct tracefs *tracefs, const char *name,
                                     const char **id)
{
    int system_length = (int)strcspn(name, ":");
    char path[PATH_MAX];

    *id = NULL;
    errno = ENOENT;
    if (strchr(name, '/') || snprintf(path, sizeof(path), "%s/events/%.*s/%s/id", tracefs->root,
                                      system_length, name, name + system_length + 1) >= PATH_MAX)
        return NULL;
    return tracefs->host->machine->read_file(tracefs->host, path, id);
}

/* System calls and probes in programs fire with the user's registers, so :u counts them too. */
static struct perfrig_error *fires_in_user_mode(const struct tracefs *tracefs, const char *name,
                                                bool *in_user_mode)
{
    char path[PATH_MAX], wanted[PATH_MAX];
    int system_length = (int)strcspn(name, ":");
    const char *probes;

    if ((*in_user_mode = !strncmp(name, "syscalls:", strlen("syscalls:"))))
        return NULL;
    snprintf(path, sizeof(path), "%s/uprobe_events", tracefs->root);
    snprintf(wanted, sizeof(wanted), ":%.*s/%s ", system_length, name, name + system_length + 1);
    TRY(tracefs->host->machine->read_file(tracefs->host, path, &probes));
    *in_user_mode = probes && strstr(probes, wanted);
    return NULL;
}

/* Vendors write unit masks after a colon too, but their names are in capitals or have a dot. */
static bool could_be_tracepoint(const char *name)
{
    const char *colon = strchr(name, ':');

    return !(name[0] >= 'A' && name[0] <= 'Z') && !strchr(colon + 1, ':') && !strpbrk(name, ".=");
}

struct perfrig_error *tracepoint_resolve(const struct perfrig_host *host, const char *name,
                                         struct perfrig_resolution *resolution)
{
    struct tracefs tracefs = {.host = host};
    const char *id;
    bool in_user_mode;

    if (strpbrk(name, "/\""))
        return NULL;
    if (!strncmp(name, "mem:0x", strlen("mem:0x")))
        return host->error(host, PERFRIG_BAD_INPUT, NULL, "perfrig does not set breakpoints");
    TRY(find_tracefs(&tracefs));
    if (!tracefs.root[0])
        return could_be_tracepoint(name) ? refuse(host, tracefs.is_forbidden) : NULL;
    /* The host has put a pattern's matches in its place, wherever it could. */
    if (strpbrk(name, "*?"))
        return host->error(host, PERFRIG_BAD_INPUT,
                           "`perfrig list events` shows the tracepoints; among alternatives, write "
                           "them without wildcards",
                           "no tracepoint matches");
    TRY(read_id(&tracefs, name, &id));
    if (!id)
        return errno == EACCES ? refuse(host, true) : NULL;
    TRY(fires_in_user_mode(&tracefs, name, &in_user_mode));

    struct perfrig_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = strtoull(id, NULL, 10)};
    return resolve_in_software(host, resolution, "tracepoint", &attr,
                               in_user_mode ? 0 : PERFRIG_EVENT_KERNEL_ONLY, "");
}

struct walk {
    struct tracefs tracefs;
    const char *system;
    perfrig_listing_fn visit;
    void *context;
};

static struct perfrig_error *list_event(void *context, const char *name)
{
    const struct walk *walk = context;
    char spec[2 * NAME_MAX + 2];
    const struct perfrig_listing listing = {
        .size = sizeof(listing), .spec = spec, .description = "Tracepoint"};

    if (!strcmp(name, "enable") || !strcmp(name, "filter"))
        return NULL;
    snprintf(spec, sizeof(spec), "%s:%s", walk->system, name);
    return walk->visit(walk->context, &listing);
}

static struct perfrig_error *list_system(void *context, const char *name)
{
    struct walk *walk = context;
    const struct perfrig_host *host = walk->tracefs.host;
    char path[PATH_MAX];

    /* These are the tracer's own record types, which cannot be counted. */
    if (!strcmp(name, "ftrace"))
        return NULL;
    walk->system = name;
    snprintf(path, sizeof(path), "%s/events/%s", walk->tracefs.root, name);
    return host->machine->list_folder(host, path, list_event, walk);
}

struct perfrig_error *tracepoint_list(const struct perfrig_host *host, perfrig_listing_fn visit,
                                      void *context)
{
    struct walk walk = {.tracefs.host = host, .visit = visit, .context = context};
    char path[PATH_MAX];

    TRY(find_tracefs(&walk.tracefs));
    if (!walk.tracefs.root[0]) {
        const struct perfrig_listing example = {
            .size = sizeof(example),
            .spec = "sched:sched_switch",
            .description = "Tracepoint",
            .unavailable = walk.tracefs.is_forbidden ? "this user may not read tracefs"
                                                     : "tracefs is not mounted",
        };

        return visit(context, &example);
    }
    snprintf(path, sizeof(path), "%s/events", walk.tracefs.root);
    return host->machine->list_folder(host, path, list_system, &walk);
}
