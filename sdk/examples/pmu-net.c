/*
 * A polled backend: the traffic of network interfaces, as net/rx_bytes/ and so on.
 *
 * Each interface is one source, so the host adds them up, or with `per = instance` keeps them
 * apart. The backend only hands over raw totals; differences and intervals are the host's work.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <perfrig/pmu.h>

#define INTERFACES "/sys/class/net"

static const struct statistic {
    const char *name;
    const char *unit;
    const char *description;
} statistics[] = {
    {"rx_bytes", "bytes", "bytes that the network interfaces received"},
    {"tx_bytes", "bytes", "bytes that they sent"},
    {"rx_packets", "", "packets that they received"},
    {"tx_packets", "", "packets that they sent"},
};
#define STATISTIC_COUNT (sizeof(statistics) / sizeof(statistics[0]))

struct net {
    const struct perfrig_host *host;
    char **interfaces;
    size_t interface_count;
};

struct counter {
    int fd;
    char path[128];
};

static void make_path(char *path, size_t size, const char *interface, const char *statistic)
{
    snprintf(path, size, INTERFACES "/%s/statistics/%s", interface, statistic);
}

static struct perfrig_error *add_interface(void *context, const char *name)
{
    struct net *net = context;
    const struct perfrig_host *host = net->host;
    const char *wanted = host->option(host, "interface");
    const char *text;
    char path[128];

    if (wanted ? strcmp(name, wanted) != 0 : strcmp(name, "lo") == 0)
        return NULL;

    /* Through the host, so that `perfrig plan --sysroot` sees the other machine's interfaces. */
    make_path(path, sizeof(path), name, statistics[0].name);
    struct perfrig_error *error = host->machine->read_file(host, path, &text);
    if (error || !text)
        return error;

    char **grown = realloc(net->interfaces, (net->interface_count + 1) * sizeof(*grown));
    if (!grown)
        return host->no_memory(host);
    net->interfaces = grown;
    if (!(grown[net->interface_count] = strdup(name)))
        return host->no_memory(host);
    net->interface_count++;
    return NULL;
}

static void net_close(void *self)
{
    struct net *net = self;

    for (size_t i = 0; i < net->interface_count; i++)
        free(net->interfaces[i]);
    free(net->interfaces);
    free(net);
}

static struct perfrig_error *net_open(const struct perfrig_host *host, void **self)
{
    struct net *net = calloc(1, sizeof(*net));

    if (!net)
        return host->no_memory(host);
    net->host = host;

    struct perfrig_error *error = host->machine->list_folder(host, INTERFACES, add_interface, net);
    if (error)
        net_close(net); /* the host calls close only after an open that succeeded */
    else
        *self = net;
    return error;
}

static struct perfrig_error *net_list(void *self, perfrig_listing_fn visit, void *context)
{
    struct net *net = self;
    struct perfrig_error *error = NULL;

    for (size_t i = 0; i < STATISTIC_COUNT && !error; i++) {
        char spec[256];
        struct perfrig_listing listing = {
            .size = sizeof(listing),
            .spec = spec,
            .description = statistics[i].description,
            .unavailable = net->interface_count ? NULL : "no network interface to count",
        };

        snprintf(spec, sizeof(spec), "%s/%s/", net->host->instance, statistics[i].name);
        error = visit(context, &listing);
    }
    return error;
}

static struct perfrig_error *no_interface(const struct perfrig_host *host)
{
    const char *wanted = host->option(host, "interface");

    return host->error(host, PERFRIG_UNAVAILABLE,
                       "set `interface` in its [pmu] section to one that `ip link` shows",
                       "there is no network interface %s", wanted ? wanted : "other than lo");
}

static struct perfrig_error *net_resolve(void *self, const struct perfrig_spec *spec,
                                         struct perfrig_resolution *resolution)
{
    struct net *net = self;
    const struct perfrig_host *host = net->host;
    size_t statistic = 0;

    while (statistic < STATISTIC_COUNT && strcmp(spec->body, statistics[statistic].name) != 0)
        statistic++;
    if (statistic == STATISTIC_COUNT)
        return host->error(host, PERFRIG_BAD_INPUT,
                           "it has rx_bytes, tx_bytes, rx_packets and tx_packets",
                           "%s has no event '%s'", host->instance, spec->body);
    if (!net->interface_count)
        return no_interface(host);

    struct perfrig_event event = {
        .size = sizeof(event),
        .kind = PERFRIG_EVENT_POLLED,
        .flags = PERFRIG_EVENT_NO_SAMPLING | PERFRIG_EVENT_NO_TASK | PERFRIG_EVENT_NO_EXCLUDE,
        .domain = PERFRIG_DOMAIN_MACHINE,
        .unit = statistics[statistic].unit,
        .how = "from " INTERFACES,
        /* Above any link's speed, so that a driver that resets its totals reads as implausible. */
        .max_rate = 1e12,
    };
    struct perfrig_error *error = host->resolve->set_event(resolution, &event);

    for (size_t i = 0; i < net->interface_count && !error; i++) {
        struct perfrig_source source = {
            .size = sizeof(source),
            .instance = net->interfaces[i],
            .cookie = i * STATISTIC_COUNT + statistic,
        };

        error = host->resolve->add_source(resolution, &source);
    }
    return error;
}

static struct perfrig_error *open_counter(void *self, const struct perfrig_place *place,
                                          void **opened)
{
    struct net *net = self;
    const struct perfrig_host *host = net->host;
    struct counter *counter = malloc(sizeof(*counter));

    if (!counter)
        return host->no_memory(host);
    make_path(counter->path, sizeof(counter->path),
              net->interfaces[place->cookie / STATISTIC_COUNT],
              statistics[place->cookie % STATISTIC_COUNT].name);
    counter->fd = open(counter->path, O_RDONLY | O_CLOEXEC);
    if (counter->fd >= 0) {
        *opened = counter;
        return NULL;
    }

    struct perfrig_error *error = host->error(host, PERFRIG_UNAVAILABLE, NULL, "cannot open %s: %s",
                                              counter->path, strerror(errno));
    free(counter);
    return error;
}

static struct perfrig_error *read_counter(void *self, void *opened, uint64_t *value)
{
    const struct perfrig_host *host = ((struct net *)self)->host;
    struct counter *counter = opened;
    char text[32] = "";

    if (pread(counter->fd, text, sizeof(text) - 1, 0) <= 0)
        return host->error(host, PERFRIG_UNAVAILABLE, NULL,
                           "cannot read %s; the interface may have been removed", counter->path);
    *value = strtoull(text, NULL, 10);
    return NULL;
}

static void close_counter(void *self, void *opened)
{
    struct counter *counter = opened;

    (void)self;
    close(counter->fd);
    free(counter);
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_option options[] = {
        {.name = "interface", .help = "the one to count, rather than all but lo"},
        {0},
    };
    static const struct perfrig_pmu pmu = {
        .size = sizeof(pmu),
        .list = net_list,
        .resolve = net_resolve,
        .open_counter = open_counter,
        .read_counter = read_counter,
        .close_counter = close_counter,
    };
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_PMU),
        .name = "net",
        .version = "1.0.0",
        .description = "bytes and packets of network interfaces",
        .options = options,
        .open = net_open,
        .close = net_close,
        .pmu = &pmu,
    };

    return &plugin;
}
