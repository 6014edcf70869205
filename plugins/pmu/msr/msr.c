/* pmu-msr: counters in x86 model-specific registers, by whichever way this machine offers. */
#include "access.h"
#include "common/entry.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/buffer.h"

#define USAGE "write msr/addr=0x10,width=64/, adding per-pkg if a package's CPUs share the register"

/* In the order of preference, and of the option's choices after "auto". */
static struct perfrig_error *(*const ways[])(const struct request *, struct answer *) = {
    ask_kernel, ask_module, ask_powercap, ask_device};

struct outcome {
    struct answer answer;  /* of the last way that was asked */
    struct buffer reasons; /* why each way is closed */
};

static void outcome_free(struct outcome *outcome)
{
    buffer_free(&outcome->reasons);
}

static void add_reason(struct outcome *outcome, const char *reason)
{
    buffer_printf(&outcome->reasons, "%s%s", outcome->reasons.length ? "; " : "", reason);
}

/* Only the kernel's PMUs know to read such a register once on each die. */
static struct perfrig_error *is_per_die(const struct request *request, bool *per_die)
{
    const struct perfrig_cpu *const *cpus;
    size_t count = 0;

    if (request->scope == SCOPE_PACKAGE && msr_dies_count_apart(request->model))
        TRY(request->host->machine->cpus(request->host, &cpus, &count));
    *per_die = false;
    /* Newer kernels number dies across the machine, so only a second one in a socket tells. */
    for (size_t i = 0; i < count; i++)
        *per_die |= cpus[i]->socket == cpus[0]->socket && cpus[i]->die != cpus[0]->die;
    return NULL;
}

static struct perfrig_error *find_way(const struct request *request, struct outcome *outcome)
{
    uint64_t via = request->host->option_number(request->host, "via");
    const char *arch = request->model->arch;
    /* No driver can give a guest the named registers that its hypervisor withholds. */
    bool is_withheld = request->model->is_guest && !request->by_address && !via;

    if (arch[0] && !strstr(arch, "86")) {
        add_reason(outcome, "only x86 CPUs have these registers");
        return NULL;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(ways); i++) {
        bool per_die = false;

        if (via ? via != i + 1 : ways[i] == ask_powercap && !(request->msr && request->msr->zone))
            continue;
        if (ways[i] != ask_kernel)
            TRY(is_per_die(request, &per_die));
        if (per_die) {
            add_reason(outcome, "each die has its own, which only the kernel's PMUs add up");
            break;
        }
        outcome->answer = (struct answer){0};
        TRY(ways[i](request, &outcome->answer));
        if (outcome->answer.event.kind)
            return NULL;
        add_reason(outcome, outcome->answer.reason);
        /* The register is there, and the ways that are left need root too. */
        if (outcome->answer.needs_root)
            return NULL;
    }
    if (is_withheld) {
        buffer_clear(&outcome->reasons);
        add_reason(outcome, "this is a virtual machine, and its hypervisor does not provide the "
                            "register");
        outcome->answer.remedy = "measure on bare metal";
    }
    return NULL;
}

static bool parse_number(const char *text, uint64_t highest, uint32_t *number)
{
    bool is_hex = !strncasecmp(text, "0x", 2);
    char *end;
    unsigned long long value = strtoull(text, &end, is_hex ? 16 : 10);

    *number = (uint32_t)value;
    return isdigit((unsigned char)text[0]) && !end[strspn(end, " ")] && value <= highest;
}

static struct perfrig_error *request_address(const char *body, struct request *request)
{
    AUTO_FREE char *terms = strdup(body);
    bool has_address = false;

    TRY_ALLOC(request->host, terms);
    for (char *term, *rest = terms; (term = strsep(&rest, ","));) {
        bool is_valid;

        term += strspn(term, " ");
        if (starts_with(term, "addr=") && !has_address)
            is_valid = has_address =
                parse_number(term + strlen("addr="), UINT32_MAX, &request->address);
        else if (starts_with(term, "width=") && !request->width)
            is_valid = parse_number(term + strlen("width="), 64, &request->width) && request->width;
        else if (!strcmp(term, "per-pkg"))
            is_valid = true, request->scope = SCOPE_PACKAGE;
        else
            is_valid = starts_with(term, "name=");
        if (!is_valid)
            return request->host->error(request->host, PERFRIG_BAD_INPUT, USAGE,
                                        "'%s' is unknown, repeated or out of range: an address has "
                                        "32 bits, and a width is 1 to 64",
                                        term);
    }

    request->by_address = true;
    for (const struct msr *msr = msrs; request->address && msr < msrs + msr_count; msr++)
        if (msr_address(msr, request->model) == request->address)
            request->msr = msr;
    if (request->msr && request->msr->scope != SCOPE_CPU)
        request->scope = request->msr->scope;
    return NULL;
}

static void request_name(const struct msr *msr, struct request *request)
{
    request->msr = msr;
    request->address = msr_address(msr, request->model);
    request->scope = msr->scope;
}

static struct perfrig_error *unknown_name(const struct perfrig_host *host, const char *name)
{
    LOCAL_BUFFER(remedy);

    for (size_t i = 0; i < msr_count; i++)
        buffer_printf(&remedy, "%s %s", i ? "," : "use addr=ADDRESS, or one of", msrs[i].name);
    return host->error(host, PERFRIG_BAD_INPUT, remedy.data, "the msr backend has no event '%s'",
                       name);
}

/* A name that a later kernel has added, or the kernel's own terms. */
static struct perfrig_error *leave_to_kernel(const struct perfrig_host *host, const char *body,
                                             struct answer *answer)
{
    const struct perfrig_sysfs_pmu *pmu;
    bool has = strpbrk(body, "=,");

    TRY(host->machine->pmu(host, "msr", &pmu));
    if (!has)
        TRY(sysfs_has_event(host, pmu, body, &has));
    return has ? ask_kernel_for_terms(host, body, answer) : unknown_name(host, body);
}

static struct perfrig_error *answer_spec(const struct perfrig_host *host, const char *body,
                                         struct outcome *outcome)
{
    struct request request = {.host = host, .terms = ""};
    size_t length = strcspn(body, ",");

    TRY(host->machine->cpu_model(host, &request.model));
    for (const struct msr *msr = msrs; msr < msrs + msr_count; msr++)
        if (strlen(msr->name) == length && !strncasecmp(msr->name, body, length))
            request_name(msr, &request);
    if (request.msr)
        request.terms = body + length + !!body[length];
    else if (strstr(body, "addr="))
        TRY(request_address(body, &request));
    else
        return leave_to_kernel(host, body, &outcome->answer);
    TRY(find_way(&request, outcome));
    TRY_ALLOC(host, !outcome->reasons.failed);
    return NULL;
}

static struct perfrig_error *resolve(void *self, const struct perfrig_spec *spec,
                                     struct perfrig_resolution *resolution)
{
    const struct perfrig_host *host = self;
    CLEANUP(outcome_free) struct outcome outcome = {0};

    if (!spec->pmu)
        return NULL;
    TRY(answer_spec(host, spec->body, &outcome));
    if (!outcome.answer.event.kind)
        return host->error(host, PERFRIG_UNAVAILABLE, outcome.answer.remedy, "%s",
                           outcome.reasons.data);
    TRY(host->resolve->set_event(resolution, &outcome.answer.event));
    return host->resolve->add_source(resolution, &outcome.answer.source);
}

static struct perfrig_error *list(void *self, perfrig_listing_fn visit, void *context)
{
    const struct perfrig_host *host = self;

    for (const struct msr *msr = msrs; msr < msrs + msr_count; msr++) {
        CLEANUP(outcome_free) struct outcome outcome = {0};
        char spec[256];

        TRY(answer_spec(host, msr->name, &outcome));
        snprintf(spec, sizeof(spec), "%s/%s/", host->instance, msr->name);

        const struct perfrig_listing listing = {
            .size = sizeof(listing),
            .spec = spec,
            .description = msr->description,
            .unavailable = outcome.answer.event.kind ? NULL : outcome.reasons.data,
        };
        TRY(visit(context, &listing));
    }
    return NULL;
}

static struct perfrig_error *open_counter(void *self, const struct perfrig_place *place,
                                          void **counter)
{
    return (place->cookie & COOKIE_POWERCAP ? powercap_open : device_open)(self, place, counter);
}

static struct perfrig_error *read_counter(void *self, void *counter, uint64_t *value)
{
    return (*(uint64_t *)counter & COOKIE_POWERCAP ? powercap_read : device_read)(self, counter,
                                                                                  value);
}

static void close_counter(void *self, void *counter)
{
    (void)self;
    (*(uint64_t *)counter & COOKIE_POWERCAP ? free : device_close)(counter);
}

static struct perfrig_error *open_backend(const struct perfrig_host *host, void **self)
{
    *self = (void *)host;
    return NULL;
}

static const struct perfrig_option options[] = {
    {.name = "via",
     .help = "How to read: by the kernel's PMUs, perfrig's module, powercap or /dev/cpu/N/msr",
     .fallback = "auto",
     .choices = "auto|kernel|module|powercap|device",
     .type = PERFRIG_OPTION_CHOICE},
    {0},
};

static const struct perfrig_pmu pmu = {
    .size = sizeof(pmu),
    .list = list,
    .resolve = resolve,
    .open_counter = open_counter,
    .read_counter = read_counter,
    .close_counter = close_counter,
};

PLUGIN_ENTRY(PMU, .name = "msr",
             .description = "x86 registers: frequency, interrupts, temperature and energy",
             .options = options, .open = open_backend, .pmu = &pmu)
