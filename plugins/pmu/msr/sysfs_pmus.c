/* Reads registers through the kernel's PMUs, or our module's. Both give 64-bit totals. */
#include "access.h"
#include "lib/buffer.h"

#define KERNEL_THERMAL_CODE 7
#define LOAD_MODULE "sudo modprobe perfrig"

static struct perfrig_error *answer_with(const struct perfrig_host *host,
                                         const struct perfrig_sysfs_pmu *pmu, const char *terms,
                                         const char *how, struct answer *answer)
{
    const struct perfrig_encoding *encoding;

    TRY(host->machine->encode(host, pmu, terms, &encoding));
    answer->event = (struct perfrig_event){
        .size = sizeof(answer->event),
        .kind = PERFRIG_EVENT_PERF,
        .flags = PERFRIG_EVENT_NO_SAMPLING | PERFRIG_EVENT_NO_EXCLUDE |
                 (pmu->cpumask ? PERFRIG_EVENT_NO_TASK : PERFRIG_EVENT_ANY_GROUP),
        .unit = encoding->unit,
        .how = how,
        .scale = encoding->scale,
        .read_every_ns = sysfs_is_rapl(pmu) ? RAPL_READ_NS : 0,
    };
    answer->source = (struct perfrig_source){.size = sizeof(answer->source),
                                             .instance = pmu->name,
                                             .cpus = pmu->cpumask,
                                             .attr = encoding->attr};
    /* It reads as -1 while the sensor is not valid. */
    if (!strcmp(pmu->name, "msr") && encoding->attr.config == KERNEL_THERMAL_CODE) {
        answer->event.flags |= PERFRIG_EVENT_GAUGE | PERFRIG_EVENT_NO_TASK;
        answer->event.width = THERMAL_WIDTH;
    }
    return NULL;
}

static struct perfrig_error *answer_request(const struct request *request,
                                            const struct perfrig_sysfs_pmu *pmu, const char *event,
                                            const char *how, struct answer *answer)
{
    LOCAL_BUFFER(terms);

    buffer_printf(&terms, "%s%s%s", event, request->terms[0] ? "," : "", request->terms);
    TRY_ALLOC(request->host, !terms.failed);
    return answer_with(request->host, pmu, terms.data, how, answer);
}

/* For a PMU that has no cpumask to say where a shared register is to be read. */
static struct perfrig_error *read_once(const struct request *request, struct answer *answer)
{
    const struct perfrig_cpu *const *cpus;
    size_t count = 0;

    if (request->scope != SCOPE_CPU)
        answer->event.flags |= PERFRIG_EVENT_NO_TASK | PERFRIG_EVENT_PER_SOCKET;
    if (request->scope == SCOPE_PLATFORM)
        TRY(request->host->machine->cpus(request->host, &cpus, &count));
    if (count) {
        snprintf(answer->first_cpu, sizeof(answer->first_cpu), "%d", cpus[0]->cpu);
        answer->source.cpus = answer->first_cpu;
    }
    return NULL;
}

static struct perfrig_error *find_event(const struct perfrig_host *host, const char *pmu_name,
                                        const char *event, const struct perfrig_sysfs_pmu **pmu,
                                        bool *has)
{
    TRY(host->machine->pmu(host, pmu_name, pmu));
    return sysfs_has_event(host, *pmu, event, has);
}

struct perfrig_error *ask_kernel(const struct request *request, struct answer *answer)
{
    const struct msr *msr = request->msr;
    const struct perfrig_sysfs_pmu *pmu;
    bool has;

    if (request->by_address &&
        (!msr || msr->reading != READING_COUNT || request->scope != msr->scope ||
         (request->width && request->width != msr->width)))
        return ANSWER_NO(answer, NULL, "the kernel's msr PMU reads only registers that it knows");

    bool is_energy = msr->reading == READING_ENERGY;
    const char *name = is_energy ? "power" : "msr";
    TRY(find_event(request->host, name, msr->name, &pmu, &has));
    if (has)
        return answer_request(
            request, pmu, msr->name,
            is_energy ? "through the kernel's power PMU" : "through the kernel's msr PMU", answer);

    /* AMD counts each core's energy apart. */
    if (!strcmp(msr->name, "energy-cores")) {
        const struct perfrig_sysfs_pmu *cores;

        TRY(find_event(request->host, "power_core", "energy-core", &cores, &has));
        if (has)
            return answer_request(request, cores, "energy-core",
                                  "through the kernel's power_core PMU", answer);
    }
    return ANSWER_NO(answer, is_energy && !pmu ? "sudo modprobe rapl" : NULL,
                     pmu ? "the kernel's %s PMU lacks it" : "the kernel's %s PMU is absent", name);
}

struct perfrig_error *ask_kernel_for_terms(const struct perfrig_host *host, const char *terms,
                                           struct answer *answer)
{
    const struct perfrig_sysfs_pmu *pmu;

    TRY(host->machine->pmu(host, "msr", &pmu));
    if (!pmu)
        return host->error(host, PERFRIG_UNAVAILABLE, "name the register, or give it as addr=",
                           "the kernel's msr PMU is absent: only x86 kernels have it");
    return answer_with(host, pmu, terms, "through the kernel's msr PMU", answer);
}

/* From lines such as "0x611 32"; 0 if the address is not among them. */
static unsigned long allowed_width(const char *lines, uint32_t address)
{
    for (char *end; lines && *lines; lines = end + strcspn(end, "\n"), lines += !!*lines)
        if (strtoul(lines, &end, 16) == address)
            return strtoul(end, NULL, 10);
    return 0;
}

struct perfrig_error *ask_module(const struct request *request, struct answer *answer)
{
    static const char how[] = "through perfrig's kernel module";
    const struct perfrig_host *host = request->host;
    const struct perfrig_sysfs_pmu *pmu;
    const char *allowed;
    char terms[64];
    bool has;

    TRY(host->machine->pmu(host, "perfrig_msr", &pmu));
    if (!pmu)
        return ANSWER_NO(answer, LOAD_MODULE, "perfrig's module is not loaded");
    if (!request->by_address) {
        TRY(sysfs_has_event(host, pmu, request->msr->name, &has));
        if (!has)
            return ANSWER_NO(answer, NULL, "perfrig's module lacks it");
        TRY(answer_request(request, pmu, request->msr->name, how, answer));
        return read_once(request, answer);
    }

    TRY(sysfs_read(host, pmu, ".", "allowed", &allowed));
    unsigned long width = allowed_width(allowed, request->address);
    if (!width || width < request->width)
        return ANSWER_NO(answer, "load the module with msr_allow=ADDRESS:WIDTH",
                         width ? "perfrig's module allows fewer bits of MSR %#x"
                               : "MSR %#x is not on the list that perfrig's module allows",
                         request->address);
    snprintf(terms, sizeof(terms), "addr=%u,width=%u", request->address, request->width);
    TRY(answer_request(request, pmu, terms, how, answer));
    return read_once(request, answer);
}
