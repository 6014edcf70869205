/* pmu-core: the counters in each CPU core. */
#include <stdlib.h>
#include <string.h>

#include "common/entry.h"
#include "common/pmu/generic.h"
#include "common/pmu/instances.h"
#include "counters.h"
#include "formulas.h"
#include "lib/glob.h"
#include "libpfm_names.h"
#include "vendor.h"

#define EXTENDED_TYPE_SHIFT 32

/* Names that the kernel publishes on some CPUs only. */
#define OTHER_CPUS_EVENTS                                                                          \
    "slots|mem-loads|mem-loads-aux|mem-stores|cycles-t|cycles-ct|tx-start|tx-commit|tx-abort|"     \
    "tx-capacity|tx-conflict|el-start|el-commit|el-abort|el-capacity|el-conflict|"                 \
    "topdown-retiring|topdown-bad-spec|topdown-[fb]e-bound|topdown-heavy-ops|"                     \
    "topdown-br-mispredict|topdown-fetch-lat|topdown-mem-bound|topdown-total-slots|"               \
    "topdown-slots-issued|topdown-slots-retired|topdown-fetch-bubbles|topdown-recovery-bubbles"

static bool is_raw_code(const char *name)
{
    if (name[0] != 'r')
        return false;
    name += starts_with(name + 1, "0x") ? 3 : 1;
    return name[0] && !name[strspn(name, "0123456789abcdefABCDEF")];
}

static bool found_anywhere(const struct core *core, const struct core_event *event)
{
    for (size_t i = 0; i < core->pmus.count; i++)
        if (event->found[i])
            return true;
    return false;
}

static struct perfrig_error *encode_on(const struct core *core, size_t index, const char *terms,
                                       struct core_event *event)
{
    const struct perfrig_encoding *encoding;

    TRY(core->host->machine->encode(core->host, core->pmus.items[index], terms, &encoding));
    event->encodings[index] = *encoding;
    event->found[index] = true;
    return NULL;
}

static struct perfrig_error *encode_terms(const struct core *core, const char *terms,
                                          struct core_event *event)
{
    TRY(core_require_pmu(core));
    for (size_t i = 0; i < core->pmus.count; i++)
        if (event->wanted[i])
            TRY(encode_on(core, i, terms, event));
    return NULL;
}

static struct perfrig_error *encode_where_named(const struct core *core, const char *terms,
                                                struct core_event *event)
{
    for (size_t i = 0; i < core->pmus.count; i++) {
        bool has = false;

        if (event->wanted[i])
            TRY(sysfs_has_event(core->host, core->pmus.items[i], event->name, &has));
        if (has)
            TRY(encode_on(core, i, terms, event));
    }
    return NULL;
}

/* Adds terms such as period= to an event that did not come from sysfs. */
static struct perfrig_error *add_settings(const struct core *core, const char *terms,
                                          struct core_event *event)
{
    for (size_t i = 0; terms[0] && i < core->pmus.count; i++) {
        const struct perfrig_encoding *given;

        if (!event->found[i])
            continue;
        TRY(core->host->machine->encode(core->host, core->pmus.items[i], terms, &given));
        if (given->attr.config | given->attr.config1 | given->attr.config2 | given->attr.config3 |
            given->attr.config4)
            return core->host->error(core->host, PERFRIG_BAD_INPUT,
                                     "write the event by its code, as in event=0x3c,cmask=1",
                                     "%s takes no terms but period, freq and name", event->name);
        event->encodings[i].attr.sample_period = given->attr.sample_period;
        event->encodings[i].attr.flags |= given->attr.flags;
    }
    return NULL;
}

static struct perfrig_error *
encode_generic(const struct core *core, const struct perfrig_attr *attr, struct core_event *event)
{
    TRY(core_require_pmu(core));
    for (size_t i = 0; i < core->pmus.count; i++) {
        event->found[i] = event->wanted[i];
        event->encodings[i] = (struct perfrig_encoding){.attr = *attr, .scale = 1, .unit = ""};
        if (core->is_hybrid)
            event->encodings[i].attr.config |= (uint64_t)core->pmus.items[i]->type
                                               << EXTENDED_TYPE_SHIFT;
    }
    return NULL;
}

static struct perfrig_error *refuse_other_cpus_event(const struct core *core)
{
    TRY(core_require_pmu(core));
    return core->host->error(core->host, PERFRIG_UNAVAILABLE,
                             "`perfrig list events` shows those that it has",
                             "this CPU's core PMU has no such event, though some Intel CPUs do");
}

static struct perfrig_error *is_format_term(const struct core *core, const char *name,
                                            bool *is_term)
{
    const char *format = NULL;

    for (size_t i = 0; !format && i < core->pmus.count; i++)
        TRY(sysfs_read(core->host, core->pmus.items[i], "format", name, &format));
    *is_term = format || !name[0] || (strchr(name, '=') && !strchr(name, ':'));
    return NULL;
}

static struct perfrig_error *resolve_vendors_name(struct core *core,
                                                  const struct perfrig_spec *spec, const char *rest,
                                                  struct core_event *event,
                                                  struct perfrig_resolution *resolution)
{
    bool is_uncore = false;

    TRY(vendor_encode(core, rest, event));
    if (found_anywhere(core, event))
        return NULL;
    TRY(vendor_resolve_uncore(core, spec->pmu, event->name, rest, resolution, &is_uncore));
    if (is_uncore)
        return NULL;
    TRY(libpfm_names_encode(core, event));
    if (found_anywhere(core, event))
        return vendor_check_whole(core, event->name) ?: add_settings(core, rest, event);
    TRY(vendor_explain(core, event->name));
    TRY(libpfm_names_explain(core, event->name));
    /* The host's encoder words the error. */
    return spec->pmu ? encode_terms(core, spec->body, event) : NULL;
}

/* The spec's first term is event->name; `rest` is what follows it. */
static struct perfrig_error *encode(struct core *core, const struct perfrig_spec *spec,
                                    const char *rest, struct core_event *event,
                                    struct perfrig_resolution *resolution)
{
    struct perfrig_attr generic = {0};
    bool is_generic = generic_event_parse(event->name, &generic);
    bool is_term = false;

    if (spec->pmu || !is_generic)
        TRY(encode_where_named(core, spec->body, event));
    if (found_anywhere(core, event))
        return NULL;
    if (spec->pmu)
        TRY(is_format_term(core, event->name, &is_term));
    if (is_term || is_raw_code(event->name))
        return encode_terms(core, spec->body, event);
    if (glob_matches_any(OTHER_CPUS_EVENTS, event->name))
        return refuse_other_cpus_event(core);
    if (!is_generic)
        return resolve_vendors_name(core, spec, rest, event, resolution);
    TRY(encode_generic(core, &generic, event));
    return add_settings(core, rest, event);
}

/* PMU/NAME/ is the kernel backend's, unless NAME is a vendor's that the PMU does not publish. */
static struct perfrig_error *resolve_on_uncore(struct core *core, const char *pmu, const char *name,
                                               const char *rest,
                                               struct perfrig_resolution *resolution)
{
    AUTO_PMU_LIST pmus = {0};
    bool is_known = false;

    if (!*name || strchr(name, '='))
        return NULL;
    TRY(sysfs_find_pmus(core->host, instances_match, pmu, &pmus));
    if (pmus.count)
        TRY(sysfs_has_event(core->host, pmus.items[0], name, &is_known));
    if (is_known || !pmus.count)
        return NULL;
    TRY(vendor_open(core));
    return vendor_resolve_uncore(core, pmu, name, rest, resolution, &is_known);
}

/* As in perf, "cpu" stands for the core PMUs whatever their names. */
static bool choose_pmus(const struct core *core, const char *name, struct core_event *event)
{
    bool all = !name || !strcmp(name, "cpu") || !strcmp(name, core->host->instance);
    bool any = all;

    for (size_t i = 0; i < core->pmus.count; i++)
        any |= event->wanted[i] = all || sysfs_is_instance(core->pmus.items[i]->name, name);
    return any;
}

static struct perfrig_error *resolve(void *self, const struct perfrig_spec *spec,
                                     struct perfrig_resolution *resolution)
{
    struct core *core = self;
    size_t length = spec->pmu ? strcspn(spec->body, ",") : strlen(spec->body);
    const char *rest = spec->body + length + !!spec->body[length];
    AUTO_FREE char *name = strndup(spec->body, length);
    struct core_event event = {.name = name};

    TRY_ALLOC(core->host, name);
    if (!choose_pmus(core, spec->pmu, &event))
        return resolve_on_uncore(core, spec->pmu, name, rest, resolution);
    TRY(encode(core, spec, rest, &event, resolution));
    return core_add_event(core, &event, resolution);
}

struct walk {
    const struct core *core;
    size_t index;
    perfrig_listing_fn visit;
    void *context;
};

static struct perfrig_error *list_named(void *context, const char *name)
{
    const struct walk *walk = context;
    const struct core *core = walk->core;
    struct perfrig_listing listing = {.size = sizeof(listing), .spec = name};
    bool is_listed = generic_event_parse(name, &(struct perfrig_attr){0}) ||
                     vendor_find_core_event(core, walk->index, name, &(struct table_row){0});

    for (size_t i = 0; !is_listed && i < walk->index; i++)
        TRY(sysfs_has_event(core->host, core->pmus.items[i], name, &is_listed));
    if (is_listed)
        return NULL;
    TRY(sysfs_read(core->host, core->pmus.items[walk->index], "events", name,
                   &listing.description));
    return walk->visit(walk->context, &listing);
}

static struct perfrig_error *list(void *self, perfrig_listing_fn visit, void *context)
{
    struct core *core = self;
    struct perfrig_listing lack = {sizeof(lack), .spec = "VENDOR.EVENT_NAME"};
    const char *unavailable;

    TRY(vendor_open(core));
    TRY(core_why_absent(core, &unavailable));
    TRY(generic_event_list(unavailable, visit, context));
    for (size_t i = 0; i < core->pmus.count; i++)
        TRY(sysfs_list_events(core->host, core->pmus.items[i], list_named,
                              &(struct walk){core, i, visit, context}));
    TRY(vendor_list(core, visit, context));
    if (!core->table_of_kind[0])
        TRY(libpfm_names_list(core, visit, context));
    TRY(vendor_why_lacking(core, &lack.unavailable, &lack.description));
    return lack.unavailable ? visit(context, &lack) : NULL;
}

static void close_backend(void *self)
{
    struct core *core = self;

    pmu_list_free(&core->pmus);
    tables_close(&core->tables);
    map_free(&core->counters);
    free(core);
}

static struct perfrig_error *open_backend(const struct perfrig_host *host, void **self)
{
    struct core *core = calloc(1, sizeof(*core));

    TRY_ALLOC(host, core);
    core->host = core->tables.host = host;

    struct perfrig_error *error = core_find_pmus(core);
    if (error)
        close_backend(core);
    *self = error ? NULL : core;
    return error;
}

static const struct perfrig_option options[] = {
    {.name = "tables",
     .help = "A folder of vendor tables in the kernel's form, in place of the installed ones"},
    {.name = "counters",
     .help =
         "The general counters of a core, where a virtual machine offers fewer than the CPU has",
     .type = PERFRIG_OPTION_INTEGER},
    {0},
};

static const struct perfrig_pmu pmu = {.size = sizeof(pmu),
                                       .list = list,
                                       .resolve = resolve,
                                       .group_leader = core_group_leader,
                                       .list_formulas = formulas_list,
                                       .group_fits = counters_group_fits,
                                       .explain_formula = vendor_explain_metric};

PLUGIN_ENTRY(PMU, .name = "core",
             .description = "The CPU cores' counters, and the vendors' events and metrics",
             .options = options, .open = open_backend, .close = close_backend, .pmu = &pmu)
