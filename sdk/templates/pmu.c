/* A perfrig backend that counts what the whole machine does, from /proc/stat. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <perfrig/pmu.h>

static const struct event {
    const char *name; /* as in @NAME@/forks/ */
    const char *key;  /* the first word of its line in /proc/stat */
    const char *description;
} events[] = {
    {"forks", "processes", "processes and threads that were started"},
    {"switches", "ctxt", "context switches"},
};
#define EVENT_COUNT (sizeof(events) / sizeof(events[0]))

/* All state lives here, since a job can make several instances. */
struct backend {
    const struct perfrig_host *host;
    char *line;
    size_t line_size;
};

static struct perfrig_error *open_backend(const struct perfrig_host *host, void **self)
{
    struct backend *backend = calloc(1, sizeof(*backend));

    if (!backend)
        return host->no_memory(host);
    backend->host = host;
    *self = backend;
    return NULL;
}

static void close_backend(void *self)
{
    struct backend *backend = self;

    free(backend->line);
    free(backend);
}

/* For `perfrig list`. */
static struct perfrig_error *list(void *self, perfrig_listing_fn visit, void *context)
{
    struct backend *backend = self;
    struct perfrig_error *error = NULL;

    for (size_t i = 0; i < EVENT_COUNT && !error; i++) {
        char spec[256];
        struct perfrig_listing listing = {
            .size = sizeof(listing),
            .spec = spec,
            .description = events[i].description,
        };

        snprintf(spec, sizeof(spec), "%s/%s/", backend->host->instance, events[i].name);
        error = visit(context, &listing);
    }
    return error;
}

/* Says what kind of counter a spec is. The cookie comes back in open_counter. */
static struct perfrig_error *resolve(void *self, const struct perfrig_spec *spec,
                                     struct perfrig_resolution *resolution)
{
    const struct perfrig_host *host = ((struct backend *)self)->host;

    for (size_t i = 0; i < EVENT_COUNT; i++) {
        if (strcmp(spec->body, events[i].name) != 0)
            continue;

        struct perfrig_event event = {
            .size = sizeof(event),
            .kind = PERFRIG_EVENT_POLLED,
            .domain = PERFRIG_DOMAIN_MACHINE,
            .how = "from /proc/stat",
        };
        struct perfrig_source source = {.size = sizeof(source), .cookie = i};
        struct perfrig_error *error = host->resolve->set_event(resolution, &event);

        return error ? error : host->resolve->add_source(resolution, &source);
    }
    return host->error(host, PERFRIG_BAD_INPUT, "`perfrig list events` shows those that it has",
                       "%s has no event '%s'", host->instance, spec->body);
}

static struct perfrig_error *open_counter(void *self, const struct perfrig_place *place,
                                          void **counter)
{
    (void)self;
    *counter = (void *)&events[place->cookie];
    return NULL;
}

/* Gives the raw running total. The host takes the differences. */
static struct perfrig_error *read_counter(void *self, void *counter, uint64_t *value)
{
    struct backend *backend = self;
    const struct perfrig_host *host = backend->host;
    const struct event *event = counter;
    size_t length = strlen(event->key);
    FILE *file = fopen("/proc/stat", "re");
    int found = 0;

    if (!file)
        return host->error(host, PERFRIG_UNAVAILABLE, NULL, "cannot read /proc/stat: %s",
                           strerror(errno));
    while (!found && getline(&backend->line, &backend->line_size, file) > 0)
        found = strncmp(backend->line, event->key, length) == 0 && backend->line[length] == ' ';
    fclose(file);
    if (!found)
        return host->error(host, PERFRIG_UNAVAILABLE, NULL, "/proc/stat has no line '%s'",
                           event->key);
    *value = strtoull(backend->line + length, NULL, 10);
    return NULL;
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_pmu pmu = {
        .size = sizeof(pmu),
        .list = list,
        .resolve = resolve,
        .open_counter = open_counter,
        .read_counter = read_counter,
    };
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_PMU),
        .name = "@NAME@",
        .version = "0.1.0",
        .description = "counters from /proc/stat",
        .open = open_backend,
        .close = close_backend,
        .pmu = &pmu,
    };

    return &plugin;
}
