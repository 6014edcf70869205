/* Any PMU that describes itself in sysfs. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/pmu/instances.h"
#include "events.h"

static bool same_family(const struct perfrig_sysfs_pmu *a, const struct perfrig_sysfs_pmu *b)
{
    size_t length = sysfs_family_length(a->name);

    return length == sysfs_family_length(b->name) && !strncmp(a->name, b->name, length);
}

/* Different kinds of unit may see the same traffic, so their sum would mean nothing. */
static struct perfrig_error *require_one_family(const struct perfrig_host *host,
                                                const pmu_list *pmus, const char *what)
{
    for (size_t i = 1; i < pmus->count; i++)
        if (!same_family(pmus->items[0], pmus->items[i]))
            return host->error(host, PERFRIG_BAD_INPUT, "name one kind of PMU, as in PMU/EVENT/",
                               "'%s' could mean %s or %s, which are different kinds of PMU", what,
                               pmus->items[0]->name, pmus->items[i]->name);
    return NULL;
}

struct perfrig_error *pmus_resolve(const struct perfrig_host *host, const struct perfrig_spec *spec,
                                   struct perfrig_resolution *resolution)
{
    AUTO_PMU_LIST pmus = {0};

    TRY(sysfs_find_pmus(host, instances_match, spec->pmu, &pmus));
    if (!pmus.count)
        return instances_explain_absence(host, spec->pmu);
    TRY(require_one_family(host, &pmus, spec->pmu));
    TRY(instances_require_optional_event(host, pmus.items[0], spec->body));
    return instances_add(host, &pmus, spec->body, 1, "", resolution);
}

/* Our module repeats the names of the kernel's own PMUs, which a bare name then means. */
static bool is_kernels_own(const char *name, const char *wanted)
{
    (void)wanted;
    return !starts_with(name, "perfrig_");
}

struct perfrig_error *pmus_resolve_name(const struct perfrig_host *host, const char *name,
                                        struct perfrig_resolution *resolution)
{
    AUTO_PMU_LIST pmus = {0};
    size_t kept = 0;

    /* Spares a server's hundreds of PMUs for most vendors' names: in sysfs, none has a dot. */
    if (strchr(name, '.'))
        return NULL;
    TRY(sysfs_find_pmus(host, is_kernels_own, NULL, &pmus));
    for (size_t i = 0; i < pmus.count; i++) {
        bool has;

        TRY(sysfs_has_event(host, pmus.items[i], name, &has));
        if (has && sysfs_is_core(pmus.items[i]))
            return NULL;
        if (has)
            pmus.items[kept++] = pmus.items[i];
    }
    pmus.count = kept;
    TRY(require_one_family(host, &pmus, name));
    return instances_add(host, &pmus, name, 1, "", resolution);
}

struct walk {
    const struct perfrig_host *host;
    const struct perfrig_sysfs_pmu *pmu;
    int name_length;
    perfrig_listing_fn visit;
    void *context;
};

static struct perfrig_error *list_event(void *context, const char *name)
{
    const struct walk *walk = context;
    char spec[2 * NAME_MAX + 3];
    struct perfrig_listing listing = {.size = sizeof(listing), .spec = spec};

    snprintf(spec, sizeof(spec), "%.*s/%s/", walk->name_length, walk->pmu->name, name);
    TRY(sysfs_read(walk->host, walk->pmu, "events", name, &listing.description));
    return walk->visit(walk->context, &listing);
}

struct perfrig_error *pmus_list(const struct perfrig_host *host, perfrig_listing_fn visit,
                                void *context)
{
    AUTO_PMU_LIST pmus = {0};

    TRY(sysfs_find_pmus(host, NULL, NULL, &pmus));
    for (size_t i = 0; i < pmus.count; i++) {
        const struct perfrig_sysfs_pmu *pmu = pmus.items[i];
        struct walk walk = {host, pmu, (int)sysfs_family_length(pmu->name), visit, context};

        /* The core and msr backends list their own, and instances all have the same events. */
        if (!sysfs_is_core(pmu) && strcmp(pmu->name, "msr") != 0 &&
            !(i && same_family(pmus.items[i - 1], pmu)))
            TRY(sysfs_list_events(host, pmu, list_event, &walk));
    }
    return NULL;
}
