/* Takes a backend's answer, and refuses one that would give wrong numbers. */
#include "plugin/backend.h"

#include <math.h>

#include "base/cpuset.h"
#include "plugin/load.h"

#define KNOWN_EVENT_FLAGS (2 * PERFRIG_EVENT_HOOKED - 1)

static struct perfrig_error *refuse(const struct perfrig_resolution *resolution, const char *fault)
{
    return plugin_refusal("backend '%s' is refused: %s", resolution->backend->name, fault);
}

static const char *lacking_callback(const struct perfrig_pmu *calls, uint32_t kind)
{
    if (kind == PERFRIG_EVENT_POLLED && (!calls->open_counter || !calls->read_counter))
        return "a polled event needs the callbacks 'open_counter' and 'read_counter'";
    if (kind == PERFRIG_EVENT_WRAPPED && (!calls->wrap || !calls->unwrap))
        return "a wrapped event needs the callbacks 'wrap' and 'unwrap'";
    return NULL;
}

static const char *fault_in_event(const struct perfrig_event *event)
{
    if (event->kind < PERFRIG_EVENT_PERF || event->kind > PERFRIG_EVENT_WRAPPED)
        return "its event has no size, or no kind that this perfrig knows";
    if ((event->flags & ~KNOWN_EVENT_FLAGS) || event->domain > PERFRIG_DOMAIN_PROCESS ||
        event->reserved)
        return "its event has a flag or a domain that this perfrig does not know";
    if (event->width > 64)
        return "its event is wider than 64 bits";
    if (!isfinite(event->scale) || !isfinite(event->max_rate) || event->max_rate < 0)
        return "its event's scale or max_rate is not a usable number";
    return NULL;
}

static struct perfrig_error *set_event(struct perfrig_resolution *resolution,
                                       const struct perfrig_event *theirs)
{
    struct perfrig_event event;

    plugin_copy_sized(&event, sizeof(event), theirs, theirs->size);

    const char *fault = fault_in_event(&event);
    if (!fault)
        fault = lacking_callback(&resolution->backend->calls, event.kind);
    if (!fault && plugin_sets_unknown(theirs, sizeof(event), theirs->size))
        fault = "its event sets a field that this perfrig does not know";
    if (fault)
        return refuse(resolution, fault);

    event.size = sizeof(event);
    event.scale = event.scale == 0 ? 1 : event.scale;
    event.width = event.width ? event.width : 64;
    TRY_ALLOC(event.unit = arena_strdup(resolution->arena, event.unit ? event.unit : ""));
    TRY_ALLOC(event.how = arena_strdup(resolution->arena, event.how ? event.how : ""));
    resolution->event = event;
    return NULL;
}

static bool is_cpu_list(const char *text)
{
    struct cpuset cpus;
    struct perfrig_error *error = cpuset_parse(text, &cpus);
    bool parsed = !error;

    error_free(error);
    return parsed;
}

static struct perfrig_error *add_source(struct perfrig_resolution *resolution,
                                        const struct perfrig_source *theirs)
{
    struct arena *arena = resolution->arena;
    struct perfrig_source source;

    if (!theirs->size)
        return refuse(resolution, "its source has no size");
    plugin_copy_sized(&source, sizeof(source), theirs, theirs->size);
    if (source.reserved || plugin_sets_unknown(theirs, sizeof(source), theirs->size))
        return refuse(resolution, "its source sets a field that this perfrig does not know");
    if (!isfinite(source.weight))
        return refuse(resolution, "its source's weight is not a number");
    if (source.cpus && !is_cpu_list(source.cpus))
        return refuse(resolution, "its source's cpus are not a CPU list");

    source.size = sizeof(source);
    source.weight = source.weight == 0 ? 1 : source.weight;
    source.instance =
        arena_strdup(arena, source.instance ? source.instance : resolution->backend->name);
    TRY_ALLOC(source.instance);
    if (source.cpus)
        TRY_ALLOC(source.cpus = arena_strdup(arena, source.cpus));
    TRY_ALLOC(VEC_PUSH(arena, &resolution->sources, source));
    return NULL;
}

const struct perfrig_resolve_api host_resolve_api = {
    .size = sizeof(host_resolve_api),
    .set_event = set_event,
    .add_source = add_source,
};

struct perfrig_error *backend_resolve(const struct backend *backend,
                                      const struct perfrig_spec *spec, struct arena *arena,
                                      struct perfrig_resolution *resolution)
{
    *resolution = (struct perfrig_resolution){.arena = arena, .backend = backend};
    TRY(backend->calls.resolve(backend->self, spec, resolution));
    if (resolution->event.kind && !resolution->sources.count)
        return refuse(resolution, "it set an event, but added no source");
    if (!resolution->event.kind && resolution->sources.count)
        return refuse(resolution, "it added a source, but set no event");
    return NULL;
}

const struct backend *backend_hooks(const struct perfrig_resolution *resolution)
{
    static const struct backend none;

    return resolution->event.flags & PERFRIG_EVENT_HOOKED ? resolution->backend : &none;
}

struct perfrig_error *backend_before_open(const struct perfrig_resolution *resolution,
                                          const struct perfrig_source *source, int pid, int cpu,
                                          struct perfrig_attr *attr)
{
    const struct backend *hooks = backend_hooks(resolution);
    struct perfrig_attr theirs = *attr;

    if (!hooks->calls.before_open)
        return NULL;
    TRY(hooks->calls.before_open(
        hooks->self, &(struct perfrig_place){source->cookie, pid ?: getpid(), cpu, -1, 0},
        &theirs));
    attr_copy_event(attr, &theirs);
    return NULL;
}

struct perfrig_error *backend_trial_place(struct machine *machine, uint32_t domain,
                                          const struct perfrig_source *source,
                                          struct perfrig_place *place)
{
    const struct perfrig_cpu *topology = NULL;
    const struct cpuset *online;
    struct cpuset cpus;

    *place = (struct perfrig_place){source->cookie, domain >= PERFRIG_DOMAIN_TASK ? getpid() : -1,
                                    -1, -1, 0};
    if (domain != PERFRIG_DOMAIN_CPU && domain != PERFRIG_DOMAIN_SOCKET)
        return NULL;
    TRY(machine_online(machine, &online));
    cpus = *online;
    if (source->cpus)
        TRY(cpuset_parse(source->cpus, &cpus));
    cpuset_intersect(&cpus, online);
    if ((place->cpu = cpuset_next(&cpus, -1)) < 0)
        return error_new(PERFRIG_UNAVAILABLE, "none of its CPUs is online");
    TRY(machine_cpu(machine, place->cpu, &topology));
    place->socket = topology->socket;
    return NULL;
}

void attr_copy_event(struct perfrig_attr *to, const struct perfrig_attr *from)
{
    to->type = from->type;
    to->bp_type = from->bp_type;
    to->config = from->config;
    to->config1 = from->config1;
    to->config2 = from->config2;
    to->config3 = from->config3;
    to->config4 = from->config4;
}
