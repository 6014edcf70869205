/* pmu-probe: events at functions of programs, libraries and the kernel, and at USDT probes. */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/stat.h>

#include "anchors.h"
#include "common/entry.h"
#include "definitions.h"
#include "kernel_functions.h"

struct probe {
    const char *text;
    struct probe_spec spec;
    const char *path; /* NULL in the kernel */
    int fd;
    struct stat status; /* of the file when it was read */
    struct sites sites;
    uint64_t id; /* of its tracepoint; 0 until it is first opened */
};

struct probes {
    const struct perfrig_host *host;
    struct arena arena;
    VEC(struct probe) all; /* a cookie is an index */
    struct definitions definitions;
    anchor_list anchors;
};

static struct perfrig_error *read_file(struct probes *probes, struct probe *probe)
{
    CLEANUP(binary_close) struct binary binary = BINARY_INIT(probes->host, &probes->arena);
    struct sites sites = {0};

    TRY(binary_open(&binary, probe->path ?: probe->spec.path));
    TRY((probe->spec.kind == PROBE_USDT ? usdt_find : functions_find)(&binary, &probe->spec,
                                                                      &sites));
    close_fd(&probe->fd);
    fstat(binary.fd, &probe->status);
    probe->path = binary.path;
    probe->fd = binary.fd;
    probe->sites = sites;
    probe->id = 0;
    binary.fd = -1;
    return NULL;
}

/* A mistake in the spec is told first, so that nobody takes up root only to hear of it. */
static struct perfrig_error *find_sites(struct probes *probes, struct probe *probe)
{
    const struct perfrig_host *host = probes->host;
    bool is_in_kernel = probe->spec.kind == PROBE_KERNEL;

    if (!is_in_kernel)
        TRY(read_file(probes, probe));
    if (!host->machine->is_live(host))
        return NULL;
    TRY(definitions_check(&probes->definitions, is_in_kernel));
    return is_in_kernel ? kernel_functions_find(&probes->definitions.tracefs, &probes->arena,
                                                probe->spec.name, &probe->sites)
                        : NULL;
}

static struct perfrig_error *find_probe(struct probes *probes, const char *text, size_t *index)
{
    const struct perfrig_host *host = probes->host;
    struct probe probe = {.fd = -1};

    for (*index = 0; *index < probes->all.count; ++*index)
        if (!strcmp(probes->all.items[*index].text, text))
            return NULL;
    TRY_ALLOC(host, probe.text = arena_strdup(&probes->arena, text));
    TRY(probe_spec_parse(host, &probes->arena, text, &probe.spec));

    struct perfrig_error *error = find_sites(probes, &probe);
    if (!error && VEC_PUSH(&probes->arena, &probes->all, probe))
        return NULL;
    close_fd(&probe.fd);
    return error ?: host->no_memory(host);
}

static struct perfrig_error *resolve(void *self, const struct perfrig_spec *spec,
                                     struct perfrig_resolution *resolution)
{
    struct probes *probes = self;
    const struct perfrig_host *host = probes->host;
    size_t index;

    if (spec->pmu || !tracefs_is_probe(spec->body))
        return NULL;
    TRY(find_probe(probes, spec->body, &index));

    const struct probe *probe = &probes->all.items[index];
    size_t count = probe->sites.all.count;
    const struct perfrig_event event = {
        .size = sizeof(event),
        .kind = PERFRIG_EVENT_PERF,
        .flags = PERFRIG_EVENT_HOOKED | PERFRIG_EVENT_ANY_GROUP |
                 (probe->path ? 0 : PERFRIG_EVENT_KERNEL_ONLY),
        .how = arena_printf(&probes->arena, "%zu %sprobe%s in %s", count ?: 1,
                            probe->sites.needs_return_probe ? "return " : "", count > 1 ? "s" : "",
                            probe->path ?: "the kernel"),
    };
    const struct perfrig_source source = {.size = sizeof(source),
                                          .instance = "tracepoint",
                                          .cookie = index,
                                          .attr.type = PERF_TYPE_TRACEPOINT};
    TRY_ALLOC(host, event.how);
    return host->resolve->set_event(resolution, &event)
               ?: host->resolve->add_source(resolution, &source);
}

/* A `prepare` command may have built it again, and a probe in the old file would count nothing. */
static bool has_changed(const struct probe *probe)
{
    const struct stat *then = &probe->status;
    struct stat now;

    return probe->path && !stat(probe->path, &now) &&
           (now.st_dev != then->st_dev || now.st_ino != then->st_ino ||
            now.st_size != then->st_size ||
            memcmp(&now.st_mtim, &then->st_mtim, sizeof(now.st_mtim)) != 0);
}

static struct perfrig_error *before_open(void *self, const struct perfrig_place *place,
                                         struct perfrig_attr *attr)
{
    struct probes *probes = self;
    struct probe *probe = &probes->all.items[place->cookie];

    if (has_changed(probe))
        TRY(read_file(probes, probe));
    if (!probe->id)
        TRY(definitions_add(&probes->definitions, probe->fd, &probe->sites, &probe->id));
    attr->config = probe->id;
    return NULL;
}

static struct perfrig_error *after_open(void *self, const struct perfrig_place *place, int fd)
{
    struct probes *probes = self;
    const struct probe *probe = &probes->all.items[place->cookie];

    (void)fd;
    if (!probe->path || place->pid < 0)
        return NULL;
    return anchors_add(probes->host, &probes->anchors, place, probe->id,
                       probe->sites.needs_return_probe);
}

static void after_close(void *self, const struct perfrig_place *place)
{
    anchors_drop(&((struct probes *)self)->anchors, place);
}

/* Any function can be an event, so there is no list of them. */
static struct perfrig_error *list(void *self, perfrig_listing_fn visit, void *context)
{
    (void)self, (void)visit, (void)context;
    return NULL;
}

static struct perfrig_error *open_backend(const struct perfrig_host *host, void **self)
{
    struct probes *probes = calloc(1, sizeof(*probes));

    TRY_ALLOC(host, probes);
    probes->host = probes->definitions.tracefs.host = host;
    probes->definitions.fd = -1;
    *self = probes;
    return NULL;
}

static void close_backend(void *self)
{
    struct probes *probes = self;

    definitions_close(&probes->definitions);
    VEC_FOREACH (probe, &probes->all)
        close_fd(&probe->fd);
    VEC_FREE(&probes->anchors);
    arena_free(&probes->arena);
    free(probes);
}

static const struct perfrig_pmu pmu = {.size = sizeof(pmu),
                                       .list = list,
                                       .resolve = resolve,
                                       .before_open = before_open,
                                       .after_open = after_open,
                                       .after_close = after_close};

PLUGIN_ENTRY(PMU, .name = "probe",
             .description = "Functions and USDT probes: uprobe, uretprobe, usdt and kprobe",
             .open = open_backend, .close = close_backend, .pmu = &pmu)
