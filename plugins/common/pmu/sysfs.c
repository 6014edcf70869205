#include "common/pmu/sysfs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/try.h"

void pmu_list_free(pmu_list *list)
{
    VEC_FREE(list);
}

struct pmu_search {
    const struct perfrig_host *host;
    pmu_name_filter filter;
    const char *wanted;
    pmu_list *list;
};

static struct perfrig_error *add_if_wanted(void *context, const char *name)
{
    const struct pmu_search *search = context;
    const struct perfrig_sysfs_pmu *pmu = NULL;

    if (!search->filter || search->filter(name, search->wanted))
        TRY(search->host->machine->pmu(search->host, name, &pmu));
    TRY_ALLOC(search->host, !pmu || VEC_PUSH(NULL, search->list, pmu));
    return NULL;
}

struct perfrig_error *sysfs_find_pmus(const struct perfrig_host *host, pmu_name_filter filter,
                                      const char *wanted, pmu_list *list)
{
    struct pmu_search search = {host, filter, wanted, list};

    return host->machine->list_folder(host, PERFRIG_PMU_FOLDER, add_if_wanted, &search);
}

/* Instances are numbered in decimal, or by an address: then at least three hex digits. */
size_t sysfs_family_length(const char *name)
{
    const char *bar = strrchr(name, '_');
    size_t length = bar ? strlen(bar + 1) : 0;

    if (length && (strspn(bar + 1, "0123456789") == length ||
                   (length > 2 && strspn(bar + 1, "0123456789abcdef") == length)))
        return (size_t)(bar - name);
    return strlen(name);
}

bool sysfs_is_instance(const char *name, const char *family)
{
    size_t length = strlen(family);

    return !strncmp(name, family, length) && (!name[length] || sysfs_family_length(name) == length);
}

bool sysfs_is_core(const struct perfrig_sysfs_pmu *pmu)
{
    return !pmu->cpumask &&
           (pmu->cpus || !strcmp(pmu->name, "cpu") || !strcmp(pmu->name, "cpum_cf"));
}

bool sysfs_is_rapl(const struct perfrig_sysfs_pmu *pmu)
{
    return !strcmp(pmu->name, "power") || !strcmp(pmu->name, "power_core");
}

struct perfrig_error *sysfs_read(const struct perfrig_host *host,
                                 const struct perfrig_sysfs_pmu *pmu, const char *folder,
                                 const char *name, const char **text)
{
    char path[PATH_MAX];

    *text = NULL;
    if (strchr(name, '/') || snprintf(path, sizeof(path), PERFRIG_PMU_FOLDER "/%s/%s/%s", pmu->name,
                                      folder, name) >= PATH_MAX)
        return NULL;
    return host->machine->read_file(host, path, text);
}

struct event_walk {
    perfrig_name_fn visit;
    void *context;
};

/* Names with a dot describe an event: its scale, unit and so on. */
static struct perfrig_error *visit_if_event(void *context, const char *name)
{
    const struct event_walk *walk = context;

    return strchr(name, '.') ? NULL : walk->visit(walk->context, name);
}

struct perfrig_error *sysfs_list_events(const struct perfrig_host *host,
                                        const struct perfrig_sysfs_pmu *pmu, perfrig_name_fn visit,
                                        void *context)
{
    struct event_walk walk = {visit, context};
    char path[PATH_MAX];

    snprintf(path, sizeof(path), PERFRIG_PMU_FOLDER "/%s/events", pmu->name);
    return host->machine->list_folder(host, path, visit_if_event, &walk);
}

struct event_search {
    const char *name;
    bool *found;
};

static struct perfrig_error *match_event(void *context, const char *name)
{
    const struct event_search *search = context;

    *search->found |= !strcasecmp(name, search->name);
    return NULL;
}

struct perfrig_error *sysfs_has_event(const struct perfrig_host *host,
                                      const struct perfrig_sysfs_pmu *pmu, const char *name,
                                      bool *has)
{
    *has = false;
    return pmu ? sysfs_list_events(host, pmu, match_event, &(struct event_search){name, has})
               : NULL;
}

struct perfrig_error *sysfs_add_source(const struct perfrig_host *host,
                                       struct perfrig_resolution *resolution,
                                       const struct perfrig_sysfs_pmu *pmu,
                                       const struct perfrig_attr *attr, double weight)
{
    const struct perfrig_source source = {
        .size = sizeof(source),
        .instance = pmu->name,
        .cpus = pmu->cpumask ? pmu->cpumask : pmu->cpus,
        .weight = weight,
        .attr = *attr,
    };

    if (source.cpus && !source.cpus[0])
        return host->error(host, PERFRIG_UNAVAILABLE, "bring one of its CPUs online",
                           "the PMU %s has no online CPU", pmu->name);
    return host->resolve->add_source(resolution, &source);
}
