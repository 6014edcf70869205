#include "cli/probe.h"

#include <linux/perf_event.h>

#include "job/spec.h"
#include "measure/counters/perf.h"

#define USER_MODE (PERFRIG_ATTR_EXCLUDE_KERNEL | PERFRIG_ATTR_EXCLUDE_HV)

/* Returns 0 or an errno. Without a CPU, the counter follows this process. */
static int try_open(const struct perfrig_attr *leader, const struct perfrig_attr *wanted, int cpu,
                    uint64_t flags)
{
    struct perf_place place = {cpu < 0 ? 0 : -1, cpu, -1, false};
    struct perfrig_attr attr = leader ? *leader : *wanted;

    attr.flags |= flags | PERFRIG_ATTR_DISABLED;

    AUTO_CLOSE int fd = perf_open(&attr, place);
    int code = fd < 0 ? errno : 0;
    /* As in a run: Apple's cores count nothing otherwise. */
    if (code == EOPNOTSUPP && !(flags & PERFRIG_ATTR_EXCLUDE_GUEST))
        return try_open(leader, wanted, cpu, flags | PERFRIG_ATTR_EXCLUDE_GUEST);
    if (code || !leader)
        return code;
    attr = *wanted;
    attr.flags |= flags;
    place.group_fd = fd;
    return perf_try(&attr, place);
}

static struct perfrig_error *explain(struct machine *machine, enum machine_access access, int code)
{
    if (!code)
        return NULL;
    if (code == EACCES || code == EPERM || code == ENOSYS)
        return machine_explain_denial(machine, access, 0, code);
    if (code == ENOENT || code == EOPNOTSUPP || code == EINVAL)
        return error_new(PERFRIG_UNAVAILABLE, "the PMU's driver does not count it on this machine");
    return error_errno(PERFRIG_UNAVAILABLE, code, "the kernel refuses it");
}

struct perfrig_error *probe_access(struct machine *machine, enum machine_access access)
{
    const struct perfrig_attr nothing = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    const struct cpuset *online = NULL;

    if (access == ACCESS_CPU_WIDE)
        TRY(machine_online(machine, &online));

    int cpu = online ? cpuset_next(online, -1) : -1;
    return explain(machine, access,
                   try_open(NULL, &nothing, cpu, access == ACCESS_USER_MODE ? USER_MODE : 0));
}

static struct perfrig_error *resolve(const struct backend *backend, const char *text,
                                     struct arena *arena, struct perfrig_resolution *resolution)
{
    struct spec spec;

    TRY(spec_parse(arena, text, &spec));
    TRY(backend_resolve(backend, &(struct perfrig_spec){spec.pmu, spec.body}, arena, resolution));
    if (!resolution->event.kind)
        return error_new(PERFRIG_UNAVAILABLE, "its backend lists it, but does not resolve it");
    return NULL;
}

/* Some events open only behind another, which their backend names. */
static struct perfrig_error *find_leader(const struct backend *backend,
                                         const struct perfrig_source *source, struct arena *arena,
                                         const struct perfrig_attr **leader)
{
    const struct perfrig_attr *attr = &source->attr;
    struct perfrig_resolution resolution = {0};
    const char *spec = NULL;

    if (backend->calls.group_leader)
        TRY(backend->calls.group_leader(
            backend->self, &(struct perfrig_group){source->instance, &attr, 1}, &spec));
    if (spec)
        TRY(resolve(backend, spec, arena, &resolution));
    *leader = resolution.sources.count ? &resolution.sources.items[0].attr : NULL;
    return NULL;
}

static struct perfrig_error *try_perf(struct machine *machine,
                                      const struct perfrig_resolution *resolution,
                                      const struct perfrig_source *source, bool *is_narrowed)
{
    CLEANUP(arena_free) struct arena arena = {0};
    uint32_t flags = resolution->event.flags;
    const struct perfrig_attr *leader = NULL;
    struct perfrig_attr attr = source->attr;
    struct perfrig_place place;

    TRY(find_leader(resolution->backend, source, &arena, &leader));
    TRY(backend_trial_place(
        machine, flags & PERFRIG_EVENT_NO_TASK ? PERFRIG_DOMAIN_CPU : PERFRIG_DOMAIN_TASK, source,
        &place));
    TRY(backend_before_open(resolution, source, place.pid, place.cpu, &attr));

    int code = try_open(leader, &attr, place.cpu, 0);
    if (flags & PERFRIG_EVENT_NO_TASK)
        return explain(machine, ACCESS_CPU_WIDE, code);
    if (code != EACCES || flags & (PERFRIG_EVENT_NO_EXCLUDE | PERFRIG_EVENT_KERNEL_ONLY))
        return explain(machine, ACCESS_KERNEL_MODE, code);
    *is_narrowed = !(flags & PERFRIG_EVENT_COUNTS_ALL_MODES);
    return explain(machine, ACCESS_USER_MODE, try_open(leader, &attr, place.cpu, USER_MODE));
}

static struct perfrig_error *try_polled(struct machine *machine,
                                        const struct perfrig_resolution *resolution,
                                        const struct perfrig_source *source)
{
    const struct backend *backend = resolution->backend;
    struct perfrig_place place;
    void *counter = NULL;
    uint64_t value;

    TRY(backend_trial_place(machine, resolution->event.domain, source, &place));
    TRY(backend->calls.open_counter(backend->self, &place, &counter));

    struct perfrig_error *error = backend->calls.read_counter(backend->self, counter, &value);
    if (backend->calls.close_counter)
        backend->calls.close_counter(backend->self, counter);
    return error;
}

struct perfrig_error *probe_event(struct machine *machine, const struct listed_event *event,
                                  bool *is_narrowed)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct perfrig_resolution resolution = {0};
    struct perfrig_error *error = NULL;

    *is_narrowed = false;
    TRY(resolve(event->backend, event->spec, &arena, &resolution));
    VEC_FOREACH (source, &resolution.sources) {
        /* A run counts an event on whichever kinds of core have it. */
        bool is_kind_of_core = source->cpus && !(resolution.event.flags & PERFRIG_EVENT_NO_TASK);

        if (resolution.event.kind == PERFRIG_EVENT_POLLED)
            TRY(try_polled(machine, &resolution, source));
        if (resolution.event.kind != PERFRIG_EVENT_PERF)
            continue;
        error_free(error);
        error = try_perf(machine, &resolution, source, is_narrowed);
        if (is_kind_of_core ? !error : error != NULL)
            break;
    }
    return error;
}
