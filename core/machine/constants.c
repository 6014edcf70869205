#include "machine/constants.h"

#include <math.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/units.h"
#include "machine/sysroot.h"

enum part {
    SOCKET,
    DIE,
    CORE
};

static struct perfrig_error *count_parts(struct machine *machine, enum part part, double *value)
{
    const struct perfrig_cpu *const *cpus;
    size_t count, distinct = 0;
    const char *known;

    TRY(machine_cpus(machine, &cpus, &count));
    /* Without these files each CPU passes for a core of one socket, which is only a guess. */
    TRY(machine_readf(machine, &known, MACHINE_CPUS "/cpu%d/topology/physical_package_id",
                      count ? cpus[0]->cpu : 0));
    for (size_t i = 0; i < count; i++) {
        bool is_new = true;

        for (size_t k = 0; k < i && is_new; k++)
            is_new = cpus[k]->socket != cpus[i]->socket ||
                     (part >= DIE && cpus[k]->die != cpus[i]->die) ||
                     (part >= CORE && cpus[k]->core != cpus[i]->core);
        distinct += is_new;
    }
    *value = known ? (double)distinct : NAN;
    return NULL;
}

static struct perfrig_error *read_packages(struct machine *machine, double *value)
{
    return count_parts(machine, SOCKET, value);
}

static struct perfrig_error *read_dies(struct machine *machine, double *value)
{
    return count_parts(machine, DIE, value);
}

static struct perfrig_error *read_cores(struct machine *machine, double *value)
{
    return count_parts(machine, CORE, value);
}

static struct perfrig_error *read_online(struct machine *machine, double *value)
{
    const struct cpuset *online;

    TRY(machine_online(machine, &online));
    *value = (double)cpuset_count(online);
    return NULL;
}

static struct perfrig_error *read_present(struct machine *machine, double *value)
{
    struct cpuset present;
    const char *list;

    TRY(machine_read_file(machine, MACHINE_CPUS "/present", &list));
    if (!list)
        return read_online(machine, value);
    TRY(error_context(cpuset_parse(list, &present), MACHINE_CPUS "/present"));
    *value = (double)cpuset_count(&present);
    return NULL;
}

static struct perfrig_error *read_smt(struct machine *machine, double *value)
{
    double cores = 0, cpus = 0;

    TRY(read_cores(machine, &cores));
    TRY(read_online(machine, &cpus));
    *value = isnan(cores) ? NAN : cpus > cores;
    return NULL;
}

static struct perfrig_error *read_core_wide(struct machine *machine, double *value)
{
    TRY(read_smt(machine, value));
    *value = 1 - *value;
    return NULL;
}

struct slots_search {
    struct machine *machine;
    double slots; /* 0 until a PMU tells, and NaN once two differ */
};

static struct perfrig_error *note_slots(void *context, const char *pmu)
{
    struct slots_search *search = context;
    const char *text;

    TRY(machine_readf(search->machine, &text, PERFRIG_PMU_FOLDER "/%s/caps/slots", pmu));

    double slots = text ? (double)strtoul(text, NULL, 0) : 0;
    if (slots > 0)
        search->slots = search->slots == 0 || search->slots == slots ? slots : NAN;
    return NULL;
}

static struct perfrig_error *read_slots(struct machine *machine, double *value)
{
    struct slots_search search = {machine, 0};

    TRY(machine_list_folder(machine, PERFRIG_PMU_FOLDER, note_slots, &search));
    *value = search.slots > 0 ? search.slots : NAN;
    return NULL;
}

/* The firmware's table of persistent memory. Only root may read it, but anyone may see it. */
static struct perfrig_error *read_pmem(struct machine *machine, double *value)
{
    char path[PATH_MAX];

    *value = machine_path(machine, "/sys/firmware/acpi/tables/NFIT", path) && !access(path, F_OK);
    return NULL;
}

/* The time-stamp counter runs at the nominal rate that ends a name such as "... @ 2.10GHz". */
static struct perfrig_error *read_tsc_rate(struct machine *machine, double *value)
{
    const struct perfrig_cpu_model *model;
    double gigahertz;

    TRY(machine_cpu_model(machine, &model));

    const char *rate = strstr(model->name, "@ ");
    size_t length = rate ? units_scan_number(rate + 2, &gigahertz) : 0;
    if (length && !strcmp(rate + 2 + length, "GHz"))
        *value = round(gigahertz * 1e9);
#ifdef __x86_64__
    unsigned divisor, factor, crystal_hz, unused;

    if (machine_is_live(machine) && __get_cpuid(0x15, &divisor, &factor, &crystal_hz, &unused) &&
        divisor && factor && crystal_hz)
        *value = round((double)crystal_hz * factor / divisor);
#endif
    return NULL;
}

const struct machine_constant machine_constants[] = {
    {"num_packages", read_packages},
    {"num_dies", read_dies},
    {"num_cores", read_cores},
    {"num_cpus", read_present},
    {"num_cpus_online", read_online},
    {"smt_on", read_smt},
    {"core_wide", read_core_wide},
    {"slots", read_slots},
    {"has_pmem", read_pmem},
    {"system_tsc_freq", read_tsc_rate},
    {0},
};
