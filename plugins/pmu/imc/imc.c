/* pmu-imc: DRAM traffic in bytes, by the same names on every machine. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "common/entry.h"
#include "common/pmu/sysfs.h"
#include "common/try.h"
#include "families.h"

#define BIT(direction) (1u << (direction))

enum via {
    VIA_AUTO,
    VIA_KERNEL,
    VIA_MODULE
};

static const struct traffic {
    const char *name;
    unsigned directions;
    const char *description;
} traffics[] = {
    {"read_bytes", BIT(READS), "Bytes read from DRAM, machine-wide"},
    {"write_bytes", BIT(WRITES), "Bytes written to DRAM, machine-wide"},
    {"total_bytes", BIT(READS) | BIT(WRITES) | BIT(UNSPLIT),
     "Bytes read from and written to DRAM, machine-wide"},
};

struct choice {
    const struct family *family; /* NULL if the machine has none */
    pmu_list pmus;
};

struct lack {
    const char *reason; /* NULL if nothing is lacking */
    const char *remedy;
};

static void choice_free(struct choice *choice)
{
    pmu_list_free(&choice->pmus);
}

#define AUTO_CHOICE __attribute__((cleanup(choice_free))) struct choice

static bool is_among(const struct cpu_range *range, const struct perfrig_cpu_model *model)
{
    for (; range->vendor; range++)
        if (!strcmp(range->vendor, model->vendor) && range->family == model->family &&
            model->model >= range->first_model && model->model <= range->last_model)
            return true;
    return false;
}

static bool is_of_family(const char *name, const char *family)
{
    return sysfs_is_instance(name, family) || !fnmatch(family, name, 0);
}

static struct perfrig_error *try_family(const struct perfrig_host *host,
                                        const struct family *family, struct choice *choice)
{
    const struct perfrig_cpu_model *model;
    bool fits = true;

    TRY(host->machine->cpu_model(host, &model));
    if (family->cpus && !is_among(family->cpus, model))
        return NULL;
    pmu_list_free(&choice->pmus);
    TRY(sysfs_find_pmus(host, is_of_family, family->pmu, &choice->pmus));
    if (choice->pmus.count && family->event)
        TRY(sysfs_has_event(host, choice->pmus.items[0], family->event, &fits));
    if (choice->pmus.count && fits)
        choice->family = family;
    return NULL;
}

static struct perfrig_error *choose(const struct perfrig_host *host, struct choice *choice)
{
    uint64_t via = host->option_number(host, "via");

    for (size_t i = 0; !choice->family && i < family_count; i++)
        if (via == VIA_AUTO || families[i].is_module == (via == VIA_MODULE))
            TRY(try_family(host, &families[i], choice));
    return NULL;
}

static struct perfrig_error *explain_absence(const struct perfrig_host *host, struct lack *lack)
{
    const struct perfrig_cpu_model *model;

    TRY(host->machine->cpu_model(host, &model));
    lack->reason = "no memory-controller PMU that perfrig knows is present";
    if (host->option_number(host, "via") == VIA_MODULE)
        *lack = (struct lack){"the PMU perfrig_imc is absent",
                              "sudo modprobe perfrig; for a host bridge that it does not know, add "
                              "imc_layout=snb, tgl or adl"};
    else if (model->is_guest)
        *lack = (struct lack){"the memory controllers' PMUs are absent: this is a virtual machine",
                              "measure on bare metal"};
    else if (!strcmp(model->vendor, "GenuineIntel"))
        lack->remedy = "try `sudo modprobe intel_uncore`; for a client CPU that is newer than the "
                       "kernel, load perfrig's module";
    else if (!strcmp(model->vendor, "AuthenticAMD"))
        lack->remedy = "try `sudo modprobe amd_uncore`; Zen 5 needs a kernel with amd_umc PMUs";
    else if (!*model->vendor && !model->family)
        lack->remedy = "some are known only by the CPU's model, and proc/cpuinfo does not give it";
    else
        lack->remedy = "try `sudo modprobe arm-cmn`, which in a cloud works only on bare metal; or "
                       "name the controllers' own events, which `perfrig list events` shows";
    return NULL;
}

static struct perfrig_error *find_lack(const struct perfrig_host *host, const struct choice *choice,
                                       const struct traffic *traffic, struct lack *lack)
{
    *lack = (struct lack){0};
    if (!choice->family)
        return explain_absence(host, lack);
    if (choice->family->parts[UNSPLIT][0] && !(traffic->directions & BIT(UNSPLIT)))
        *lack = (struct lack){"this CPU's counters do not tell reads from writes",
                              "use imc/total_bytes/"};
    return NULL;
}

static struct perfrig_error *add_part(const struct perfrig_host *host, const struct family *family,
                                      const struct perfrig_sysfs_pmu *pmu, const char *part,
                                      double lines, struct perfrig_resolution *resolution)
{
    const struct perfrig_encoding *encoding;
    char terms[128];

    /* Opened on every CPU, the counter would be added up as many times. */
    if (!pmu->cpumask)
        return host->error(host, PERFRIG_UNAVAILABLE, NULL, "the PMU %s has no cpumask", pmu->name);
    for (unsigned channel = 0; channel == 0 || channel < family->channels.count; channel++) {
        snprintf(terms, sizeof(terms), "%s,event=%u", part,
                 family->channels.first_event + channel * family->channels.step);
        TRY(host->machine->encode(host, pmu, family->channels.count ? terms : part, &encoding));
        TRY(sysfs_add_source(host, resolution, pmu, &encoding->attr, lines));
    }
    return NULL;
}

static struct perfrig_error *add_traffic(const struct perfrig_host *host,
                                         const struct choice *choice, const struct traffic *traffic,
                                         struct perfrig_resolution *resolution)
{
    const struct family *family = choice->family;
    const struct perfrig_event event = {
        .size = sizeof(event),
        .kind = PERFRIG_EVENT_PERF,
        .flags = MACHINE_WIDE_FLAGS | (family->takes_no_groups ? PERFRIG_EVENT_NO_GROUP : 0),
        .unit = "bytes",
        .how = family->how,
        .scale = LINE_BYTES,
        .width = family->width,
        .read_every_ns = family->width ? NARROW_IMC_READ_NS : 0,
    };

    TRY(host->resolve->set_event(resolution, &event));
    VEC_FOREACH (pmu, &choice->pmus) {
        bool has_repeats = false;

        for (int direction = 0; direction < DIRECTIONS; direction++)
            for (size_t part = 0; part < PART_LIMIT; part++)
                if (traffic->directions & BIT(direction) && family->parts[direction][part])
                    TRY(add_part(host, family, *pmu, family->parts[direction][part],
                                 (double)(family->bytes[direction] ?: LINE_BYTES) / LINE_BYTES,
                                 resolution));
        if (family->repeats)
            TRY(sysfs_has_event(host, *pmu, family->repeats, &has_repeats));
        if (has_repeats)
            TRY(add_part(host, family, *pmu, family->repeats, -1, resolution));
    }
    return NULL;
}

static struct perfrig_error *resolve(void *self, const struct perfrig_spec *spec,
                                     struct perfrig_resolution *resolution)
{
    const struct perfrig_host *host = self;
    const struct traffic *traffic = NULL;
    AUTO_CHOICE choice = {0};
    struct lack lack;

    if (!spec->pmu)
        return NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(traffics); i++)
        if (!strcasecmp(spec->body, traffics[i].name))
            traffic = &traffics[i];
    if (!traffic)
        return host->error(host, PERFRIG_BAD_INPUT,
                           "use read_bytes, write_bytes or total_bytes; the kernel's own events go "
                           "by their PMU's full name, such as uncore_imc",
                           "the imc backend has no event '%s'", spec->body);
    TRY(choose(host, &choice));
    TRY(find_lack(host, &choice, traffic, &lack));
    if (lack.reason)
        return host->error(host, PERFRIG_UNAVAILABLE, lack.remedy, "%s", lack.reason);
    return add_traffic(host, &choice, traffic, resolution);
}

static struct perfrig_error *list(void *self, perfrig_listing_fn visit, void *context)
{
    const struct perfrig_host *host = self;
    AUTO_CHOICE choice = {0};

    TRY(choose(host, &choice));
    for (const struct traffic *traffic = traffics; traffic < traffics + ARRAY_LENGTH(traffics);
         traffic++) {
        char spec[256];
        struct lack lack;

        TRY(find_lack(host, &choice, traffic, &lack));
        snprintf(spec, sizeof(spec), "%s/%s/", host->instance, traffic->name);

        const struct perfrig_listing listing = {.size = sizeof(listing),
                                                .spec = spec,
                                                .description = traffic->description,
                                                .unavailable = lack.reason};
        TRY(visit(context, &listing));
    }
    return NULL;
}

static struct perfrig_error *open_backend(const struct perfrig_host *host, void **self)
{
    *self = (void *)host;
    return NULL;
}

static const struct perfrig_option options[] = {
    {.name = "via",
     .help = "Whose PMUs to use: the kernel's, or those of perfrig's module",
     .fallback = "auto",
     .choices = "auto|kernel|module",
     .type = PERFRIG_OPTION_CHOICE},
    {0},
};

static const struct perfrig_pmu pmu = {.size = sizeof(pmu), .list = list, .resolve = resolve};

PLUGIN_ENTRY(PMU, .name = "imc",
             .description = "DRAM traffic in bytes, from the memory controllers",
             .options = options, .open = open_backend, .pmu = &pmu)
