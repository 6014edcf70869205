#include "plugin/route.h"

#include <string.h>

#include "base/units.h"
#include "lib/spelling.h"

static struct perfrig_error *offer_listing(void *spelling, const struct perfrig_listing *listing)
{
    spelling_offer(spelling, listing->spec);
    return NULL;
}

struct metric_search {
    const char *name;
    bool is_found;
};

static struct perfrig_error *match_formula(void *context, const struct perfrig_formula *formula)
{
    struct metric_search *search = context;
    size_t length = strlen(search->name);

    search->is_found |= formula->name && !strcasecmp(formula->name, search->name);
    for (const char *at = formula->groups ?: ""; *(at += strspn(at, "; ")); at += strcspn(at, ";"))
        search->is_found |= strcspn(at, ";") == length && !strncasecmp(at, search->name, length);
    return NULL;
}

static struct perfrig_error *unknown_name(struct registry *registry, const char *name,
                                          const char *const *backends)
{
    struct spelling spelling = {.word = name};
    struct metric_search metric = {.name = name};
    bool has_backend = false;

    for (; *backends; backends++) {
        const struct backend *backend;

        TRY(registry_backend(registry, *backends, &backend));
        has_backend |= backend != NULL;
        if (backend)
            TRY(backend->calls.list(backend->self, offer_listing, &spelling));
        if (backend && backend->calls.list_formulas)
            TRY(backend->calls.list_formulas(backend->self, match_formula, &metric));
    }
    if (!has_backend)
        return error_remedy(error_new(PERFRIG_UNAVAILABLE, "perfrig's own plugins are missing"),
                            "install perfrig again");

    struct perfrig_error *error = error_new(PERFRIG_BAD_INPUT, "no backend knows this event");
    if (metric.is_found)
        return error_remedy(error, "it is a metric, so write -M %s, or list it in `metrics`", name);
    if (spelling.best[0])
        return error_remedy(error, "did you mean %s?", spelling.best);
    return error_remedy(error, "`perfrig list events` shows the events of this machine");
}

static struct perfrig_error *ask_backends(struct registry *registry, const struct spec *spec,
                                          struct arena *arena,
                                          struct perfrig_resolution *resolution)
{
    const char *const for_pmu[] = {spec->pmu, CORE_BACKEND, KERNEL_BACKEND, NULL};
    const char *const for_path[] = {spec->prefix, KERNEL_BACKEND, PROBE_BACKEND, CORE_BACKEND,
                                    NULL};
    const char *const for_word[] = {KERNEL_BACKEND, CORE_BACKEND, NULL};
    const char *const *for_name = spec->prefix              ? for_path
                                  : strchr(spec->body, ':') ? for_path + 1
                                                            : for_word;
    const struct perfrig_spec question = {spec->pmu, spec->body};

    for (const char *const *name = spec->pmu ? for_pmu : for_name; *name; name++) {
        const struct backend *backend;

        TRY(registry_backend(registry, *name, &backend));
        if (!backend)
            continue;
        TRY(backend_resolve(backend, &question, arena, resolution));
        if (resolution->event.kind)
            return NULL;
    }
    if (!spec->pmu)
        return unknown_name(registry, spec->body, for_name);
    return error_remedy(error_new(PERFRIG_UNAVAILABLE, "no backend or PMU is named %s", spec->pmu),
                        "`perfrig list pmus` and `perfrig list plugins` show what there is");
}

/* perf's `cycles/period=1000/` looks like a PMU's spec, but is a bare name with its own rate. */
static struct perfrig_error *ask_for_name_with_rate(struct registry *registry,
                                                    const struct spec *spec, struct arena *arena,
                                                    struct perfrig_resolution *resolution)
{
    const struct spec name = {.body = spec->pmu};
    uint64_t rate;

    TRY(units_parse_integer(strchr(spec->body, '=') + 1, &rate));
    TRY(ask_backends(registry, &name, arena, resolution));
    VEC_FOREACH (source, &resolution->sources) {
        source->attr.sample_period = rate;
        source->attr.flags |= spec->body[0] == 'f' ? PERFRIG_ATTR_FREQ : 0;
    }
    return NULL;
}

struct perfrig_error *route_spec(struct registry *registry, const struct spec *spec,
                                 struct arena *arena, struct perfrig_resolution *resolution)
{
    bool has_only_rate = spec->pmu && !strchr(spec->body, ',') &&
                         (starts_with(spec->body, "period=") || starts_with(spec->body, "freq="));
    const struct perfrig_sysfs_pmu *pmu = NULL;

    if (has_only_rate)
        TRY(machine_pmu(registry->services.machine, spec->pmu, &pmu));
    return (has_only_rate && !pmu ? ask_for_name_with_rate : ask_backends)(registry, spec, arena,
                                                                           resolution);
}
