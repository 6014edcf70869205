/* Tracepoints, as tracefs numbers them. */
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/pmu/tracefs.h"
#include "events.h"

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

    if ((*in_user_mode = starts_with(name, "syscalls:")))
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

    if (strpbrk(name, "/\"") || tracefs_is_probe(name))
        return NULL;
    if (starts_with(name, "mem:0x"))
        return host->error(host, PERFRIG_BAD_INPUT, NULL, "perfrig does not set breakpoints");
    TRY(tracefs_find(&tracefs));
    if (!tracefs.root[0])
        return could_be_tracepoint(name) ? tracefs_refuse(host, tracefs.is_forbidden) : NULL;
    /* The host has put a pattern's matches in its place, wherever it could. */
    if (strpbrk(name, "*?"))
        return host->error(
            host, PERFRIG_BAD_INPUT,
            "`perfrig list events` shows the tracepoints; among alternatives or in a region, write "
            "them without wildcards",
            "no tracepoint matches");
    TRY(read_id(&tracefs, name, &id));
    if (!id)
        return errno == EACCES ? tracefs_refuse(host, true) : NULL;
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

    /* These are the tracer's own record types, which cannot be counted, and passing probes. */
    if (!strcmp(name, "ftrace") || starts_with(name, TRACEFS_OWN_GROUP))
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

    TRY(tracefs_find(&walk.tracefs));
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
