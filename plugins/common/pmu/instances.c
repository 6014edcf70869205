#include "common/pmu/instances.h"

#include <fnmatch.h>
#include <string.h>

#include "common/try.h"
#include "lib/buffer.h"
#include "lib/glob.h"

#define UNCORE_PREFIX "uncore_"
#define NO_SUCH_UNIT "this CPU has no such unit, or its driver is not loaded"
#define READ_IN_SOFTWARE                                                                           \
    (PERFRIG_EVENT_ANY_GROUP | PERFRIG_EVENT_NO_SAMPLING | PERFRIG_EVENT_NO_EXCLUDE)

/* What sysfs does not tell. The first row that matches counts; the last one always does. */
static const struct traits {
    const char *pattern;
    uint32_t flags;
    bool is_hardware; /* of the kind that hypervisors withhold */
    const char *why_absent;
    const char *remedy;
    const char *optional_events; /* patterns: those that only some CPUs have */
} known[] = {
    {"msr", READ_IN_SOFTWARE, .why_absent = "only x86 kernels have it"},
    {"perfrig_msr", READ_IN_SOFTWARE, .why_absent = "perfrig's kernel module is not loaded",
     .remedy = "sudo modprobe perfrig"},
    {"perfrig_imc*",
     .why_absent = "perfrig's kernel module is not loaded, or does not know this host bridge",
     .remedy = "sudo modprobe perfrig"},
    {"tracepoint", PERFRIG_EVENT_ANY_GROUP, .why_absent = "this kernel was built without tracing"},
    {"power", .is_hardware = true, .why_absent = "the CPU has no RAPL, or its driver is not loaded",
     .remedy = "try `sudo modprobe rapl`",
     .optional_events = "energy-cores|energy-pkg|energy-ram|energy-gpu|energy-psys"},
    {"cstate_*", .is_hardware = true, .why_absent = NO_SUCH_UNIT,
     .remedy = "on an Intel CPU, try `sudo modprobe intel_cstate`",
     .optional_events = "c[0-9]-residency|c[0-9][0-9]-residency"},
    {UNCORE_PREFIX "*", .is_hardware = true, .why_absent = NO_SUCH_UNIT,
     .remedy = "on an Intel CPU, try `sudo modprobe intel_uncore`"},
    {"amd_*", .is_hardware = true, .why_absent = NO_SUCH_UNIT,
     .remedy = "on an AMD CPU, try `sudo modprobe amd_uncore`"},
    {"ibs_*", PERFRIG_EVENT_NO_EXCLUDE, .is_hardware = true, .why_absent = "only AMD CPUs have it"},
    {"ali_drw*", MACHINE_WIDE_FLAGS | PERFRIG_EVENT_NO_GROUP, .is_hardware = true,
     .why_absent = "only the Yitian 710 has it"},
    {"cpu_*", .is_hardware = true,
     .why_absent = "only Intel's hybrid CPUs have cpu_core, cpu_atom and their like",
     .remedy = "write cpu/.../, which means the core PMUs of any machine"},
    {"*",
     .why_absent = "its name may be misspelt, its driver not loaded, or the hardware missing "
                   "or hidden by a hypervisor",
     .remedy = "`perfrig list pmus` shows those that are here; if it is a plugin of yours, name "
               "its folder in PERFRIG_PLUGIN_PATH"},
};

static const struct traits *traits_of(const char *name)
{
    const struct traits *traits = known;

    while (fnmatch(traits->pattern, name, 0) && traits < &known[ARRAY_LENGTH(known) - 1])
        traits++;
    return traits;
}

bool instances_match(const char *name, const char *wanted)
{
    bool is_pattern = strpbrk(wanted, "*?");

    if (is_pattern ? !fnmatch(wanted, name, 0) : sysfs_is_instance(name, wanted))
        return true;
    return starts_with(name, UNCORE_PREFIX) &&
           instances_match(name + strlen(UNCORE_PREFIX), wanted);
}

static struct perfrig_error *describe(const struct perfrig_host *host,
                                      const struct perfrig_sysfs_pmu *pmu,
                                      const struct perfrig_encoding *encoding,
                                      struct perfrig_event *event)
{
    bool is_narrow = false;

    *event = (struct perfrig_event){
        .size = sizeof(*event),
        .kind = PERFRIG_EVENT_PERF,
        .flags = traits_of(pmu->name)->flags,
        .unit = encoding->unit,
        .scale = encoding->scale,
        .read_every_ns = sysfs_is_rapl(pmu) ? RAPL_READ_NS : 0,
    };
    if (pmu->cpumask && !event->flags)
        event->flags = MACHINE_WIDE_FLAGS;
    if (encoding->is_per_socket)
        event->flags |= PERFRIG_EVENT_PER_SOCKET | PERFRIG_EVENT_NO_TASK;
    if (encoding->is_gauge)
        event->flags |= PERFRIG_EVENT_GAUGE;

    /* The kernel polls these 32-bit counters too seldom to see every wrap. */
    if (!strcmp(pmu->name, "uncore_imc"))
        TRY(sysfs_has_event(host, pmu, "data_reads", &is_narrow));
    if (is_narrow) {
        event->width = 32;
        event->read_every_ns = NARROW_IMC_READ_NS;
    }
    return NULL;
}

/*
 * AMD's IBS cannot tell modes apart, but with the term swfilt a newer kernel drops the samples of
 * those that are excluded. It does nothing else, so it is on unless the spec turns it off.
 */
static struct perfrig_error *encode(const struct perfrig_host *host,
                                    const struct perfrig_sysfs_pmu *pmu, const char *terms,
                                    const struct perfrig_encoding **encoding, bool *is_filtered)
{
    const struct perfrig_encoding *filter;
    const char *format = NULL;
    LOCAL_BUFFER(all);

    if (!fnmatch("ibs_*", pmu->name, 0))
        TRY(sysfs_read(host, pmu, "format", "swfilt", &format));
    buffer_puts(&all, terms);
    if (format && !strstr(terms, "swfilt"))
        buffer_puts(&all, terms[0] ? ",swfilt" : "swfilt");
    TRY(host->machine->encode(host, pmu, all.failed ? terms : buffer_text(&all), encoding));
    TRY_ALLOC(host, !all.failed);
    if (format)
        TRY(host->machine->encode(host, pmu, "swfilt", &filter));
    *is_filtered = format && ((*encoding)->attr.config2 & filter->attr.config2);
    return NULL;
}

struct perfrig_error *instances_add(const struct perfrig_host *host, const pmu_list *pmus,
                                    const char *terms, double scale, const char *unit,
                                    struct perfrig_resolution *resolution)
{
    struct perfrig_event event = {0};

    for (size_t i = 0; i < pmus->count; i++) {
        const struct perfrig_encoding *encoding;
        bool is_filtered = false;

        TRY(encode(host, pmus->items[i], terms, &encoding, &is_filtered));
        if (i == 0) {
            TRY(describe(host, pmus->items[i], encoding, &event));
            event.scale *= scale;
            event.unit = *unit ? unit : event.unit;
            if (is_filtered)
                event.flags =
                    (event.flags & ~PERFRIG_EVENT_NO_EXCLUDE) | PERFRIG_EVENT_COUNTS_ALL_MODES;
            TRY(host->resolve->set_event(resolution, &event));
        }
        TRY(sysfs_add_source(host, resolution, pmus->items[i], &encoding->attr,
                             encoding->scale * scale / event.scale));
    }
    return NULL;
}

struct perfrig_error *instances_explain_absence(const struct perfrig_host *host, const char *name)
{
    const struct traits *traits = traits_of(name);
    const char *reason = traits->why_absent, *remedy = traits->remedy;
    const struct perfrig_cpu_model *model;

    TRY(host->machine->cpu_model(host, &model));
    if (model->is_guest && traits->is_hardware) {
        reason = "this is a virtual machine, and its hypervisor does not provide it";
        remedy = "measure on bare metal";
    }
    return host->error(host, PERFRIG_UNAVAILABLE,
                       remedy ? remedy : "`perfrig list pmus` shows those that are here",
                       "the PMU '%s' is absent: %s", name, reason);
}

struct perfrig_error *instances_require_optional_event(const struct perfrig_host *host,
                                                       const struct perfrig_sysfs_pmu *pmu,
                                                       const char *name)
{
    const char *pattern = traits_of(pmu->name)->optional_events;
    bool has = true;

    if (pattern && glob_matches_any(pattern, name))
        TRY(sysfs_has_event(host, pmu, name, &has));
    if (has)
        return NULL;
    return host->error(host, PERFRIG_UNAVAILABLE, "`perfrig list events` shows those that it has",
                       "this machine's PMU %s has no such event", pmu->name);
}
