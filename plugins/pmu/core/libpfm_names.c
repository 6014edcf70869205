#include "libpfm_names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct perfrig_error *refuse(const struct core *core, const char *name, const char *reason,
                                    const char *remedy)
{
    /* Anything else is more likely a misspelling, which the host has a better answer to. */
    if (!strchr(name, ':'))
        return NULL;
    return core->host->error(core->host, PERFRIG_UNAVAILABLE, remedy, "%s", reason);
}

#ifndef HAVE_LIBPFM
#define REASON "names of this form need libpfm4, and this perfrig was built without it"

struct perfrig_error *libpfm_names_encode(const struct core *core, struct core_event *event)
{
    (void)core, (void)event;
    return NULL;
}

struct perfrig_error *libpfm_names_explain(const struct core *core, const char *name)
{
    return refuse(core, name, REASON, "install libpfm4-dev and build it again");
}

struct perfrig_error *libpfm_names_list(const struct core *core, perfrig_listing_fn visit,
                                        void *context)
{
    (void)core, (void)visit, (void)context;
    return NULL;
}
#else
#include "libpfm.h"

#define NOT_INSTALLED "names of this form need libpfm4, which is not installed"
#define NAME_LIMIT 512
/* A newer library than our headers has more tables, and refuses numbers that it lacks. */
#define TABLE_LIMIT 4096

struct libpfm_tables {
    struct libpfm pfm;
    pfm_pmu_info_t of_pmu[CORE_PMU_LIMIT]; /* name is NULL where libpfm4 has none */
    size_t count;
};

static bool get_table(const struct libpfm *pfm, int number, pfm_pmu_info_t *table)
{
    *table = (pfm_pmu_info_t){.size = sizeof(*table)};
    return pfm->get_pmu_info((pfm_pmu_t)number, table) == PFM_SUCCESS;
}

/* Without a name: the fullest of those that libpfm4 detects, the others being architectural. */
static pfm_pmu_info_t find_table(const struct libpfm *pfm, const char *name)
{
    pfm_pmu_info_t best = {0}, table;

    for (int number = 0; number < TABLE_LIMIT; number++)
        if (get_table(pfm, number, &table) && table.type == PFM_PMU_TYPE_CORE &&
            (name ? !strcmp(table.name, name) : table.is_present) && table.nevents > best.nevents)
            best = table;
    return best;
}

static pfm_pmu_info_t table_for(const struct core *core, const struct libpfm *pfm,
                                const struct perfrig_cpu_model *model, const char *pmu)
{
    const char *name = libpfm_table_of(model, pmu);

    if (!core->is_hybrid &&
        (core->host->machine->is_live(core->host) || getenv("LIBPFM_FORCE_PMU")))
        return find_table(pfm, NULL);
    /* The cores of a hybrid Arm CPU differ from the first one, which is all that we know. */
    if (!name || (core->is_hybrid && !model->vendor[0]))
        return (pfm_pmu_info_t){0};
    return find_table(pfm, name);
}

static struct perfrig_error *choose_tables(const struct core *core, struct libpfm_tables *tables)
{
    const struct perfrig_cpu_model *model;

    TRY(core->host->machine->cpu_model(core->host, &model));
    tables->count = core_kind_count(core);
    for (size_t i = 0; i < tables->count; i++)
        tables->of_pmu[i] =
            table_for(core, &tables->pfm, model, core->pmus.count ? core->pmus.items[i]->name : "");
    return NULL;
}

static bool load(const struct core *core, struct libpfm_tables *tables)
{
    return libpfm_load(&tables->pfm, !core->host->machine->is_live(core->host));
}

static bool get_event(const struct libpfm *pfm, int index, pfm_event_info_t *event)
{
    *event = (pfm_event_info_t){.size = sizeof(*event)};
    return pfm->get_event_info(index, PFM_OS_NONE, event) == PFM_SUCCESS;
}

static bool get_umask(const struct libpfm *pfm, const pfm_event_info_t *event, int index,
                      pfm_event_attr_info_t *umask)
{
    *umask = (pfm_event_attr_info_t){.size = sizeof(*umask)};
    return pfm->get_event_attr_info(event->idx, index, PFM_OS_NONE, umask) == PFM_SUCCESS &&
           umask->type == PFM_ATTR_UMASK;
}

static bool starts_with_word(const char *text, const char *word)
{
    size_t length = strlen(word);

    return !strncasecmp(text, word, length) && (!text[length] || strchr(".:", text[length]));
}

/* Whether the table has the event, and its first unit mask if the name gives one. */
static bool table_has(const struct libpfm *pfm, const pfm_pmu_info_t *table, const char *name)
{
    pfm_event_attr_info_t umask;
    pfm_event_info_t event;

    for (int index = table->first_event; index != -1; index = pfm->get_event_next(index)) {
        if (!get_event(pfm, index, &event) || !starts_with_word(name, event.name))
            continue;

        const char *rest = name + strlen(event.name);
        if (!rest[0] || rest[1 + strcspn(rest + 1, ".:=")] == '=' ||
            isdigit((unsigned char)rest[1]))
            return true;
        for (int i = 0; i < event.nattrs; i++)
            if (get_umask(pfm, &event, i, &umask) && starts_with_word(rest + 1, umask.name))
                return true;
    }
    return false;
}

static struct perfrig_error *encode_with(const struct core *core, const struct libpfm *pfm,
                                         const char *table, const char *name,
                                         struct perfrig_attr *encoded)
{
    struct perf_event_attr attr = {.size = sizeof(attr)};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof(argument)};
    char qualified[2 * NAME_LIMIT];

    snprintf(qualified, sizeof(qualified), "%s::%s", table, name);

    int result =
        pfm->get_os_event_encoding(qualified, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
    if (result == PFM_ERR_NOMEM)
        return core->host->no_memory(core->host);
    if (result != PFM_SUCCESS) {
        bool is_missing = result == PFM_ERR_NOTFOUND || result == PFM_ERR_NOTSUPP;

        return core->host->error(core->host, is_missing ? PERFRIG_UNAVAILABLE : PERFRIG_BAD_INPUT,
                                 "`perfrig list events` shows each event with its unit masks",
                                 "libpfm4 cannot encode it: %s", pfm->strerror(result));
    }
    if (attr.exclude_user || attr.exclude_kernel)
        return core->host->error(core->host, PERFRIG_BAD_INPUT, "put a plain :u or :k at its end",
                                 "privilege levels are not taken inside a vendor's name");
    encoded->config = attr.config;
    encoded->config1 = attr.config1;
    encoded->config2 = attr.config2;
    return NULL;
}

/* Fails unless no table at all has the name. */
static struct perfrig_error *explain_absence(const struct core *core,
                                             const struct libpfm_tables *tables, const char *name)
{
    const struct perfrig_host *host = core->host;
    pfm_pmu_info_t table, other = {0};

    for (int number = 0; number < TABLE_LIMIT; number++)
        if (get_table(&tables->pfm, number, &table) && table.type != PFM_PMU_TYPE_OS_GENERIC &&
            table_has(&tables->pfm, &table, name))
            other = table;
    if (!other.name)
        return NULL;
    if (other.type == PFM_PMU_TYPE_UNCORE)
        return host->error(host, PERFRIG_UNAVAILABLE,
                           "write it as PMU/event=N,umask=N/; imc/read_bytes/ and the like give "
                           "memory traffic",
                           "it is libpfm4's name of an uncore event, and only its names of core "
                           "events work");
    TRY(core_require_pmu(core));
    if (!tables->of_pmu[0].name)
        return host->error(host, PERFRIG_UNAVAILABLE,
                           "install a newer libpfm4, or write it as cpu/event=N,umask=N/",
                           "libpfm4 has no table of this CPU's events");
    return host->error(host, PERFRIG_UNAVAILABLE, "`perfrig list events` shows this CPU's events",
                       "it is an event of another CPU, such as %s; this is %s", other.desc,
                       tables->of_pmu[0].desc);
}

/* As in skl::INST_RETIRED. */
static const char *without_table(const char *name)
{
    const char *separator = strstr(name, "::");

    return separator ? separator + 2 : name;
}

struct perfrig_error *libpfm_names_explain(const struct core *core, const char *name)
{
    struct libpfm_tables tables;

    if (!load(core, &tables))
        return refuse(core, name, NOT_INSTALLED, "sudo apt install libpfm4");
    TRY(choose_tables(core, &tables));
    return explain_absence(core, &tables, without_table(name));
}

struct perfrig_error *libpfm_names_encode(const struct core *core, struct core_event *event)
{
    const char *name = without_table(event->name);
    struct libpfm_tables tables;

    if (strlen(event->name) >= NAME_LIMIT || !load(core, &tables))
        return NULL;
    TRY(choose_tables(core, &tables));
    for (size_t i = 0; i < core->pmus.count; i++) {
        const pfm_pmu_info_t *table = &tables.of_pmu[i];

        if (!event->wanted[i] || !table->name || !table_has(&tables.pfm, table, name) ||
            (name != event->name && !starts_with_word(event->name, table->name)))
            continue;
        event->encodings[i] = (struct perfrig_encoding){
            .attr.type = core->pmus.items[i]->type, .scale = 1, .unit = ""};
        TRY(encode_with(core, &tables.pfm, table->name, name, &event->encodings[i].attr));
        event->found[i] = true;
    }
    return NULL;
}

struct walk {
    const struct libpfm_tables *tables;
    size_t index;
    const char *unavailable;
    perfrig_listing_fn visit;
    void *context;
};

/* In perf's spelling, and once even if several kinds of core have it. */
static struct perfrig_error *list_name(const struct walk *walk, const char *event,
                                       const char *umask, const char *description)
{
    char spec[NAME_LIMIT];
    const struct perfrig_listing listing = {.size = sizeof(listing),
                                            .spec = spec,
                                            .description = description,
                                            .unavailable = walk->unavailable};

    snprintf(spec, sizeof(spec), "%s%s%s", event, umask ? "." : "", umask ? umask : "");
    for (char *letter = spec; *letter; letter++)
        *letter = *letter >= 'A' && *letter <= 'Z' ? (char)(*letter - 'A' + 'a') : *letter;
    for (size_t i = 0; i < walk->index; i++)
        if (walk->tables->of_pmu[i].name &&
            table_has(&walk->tables->pfm, &walk->tables->of_pmu[i], spec))
            return NULL;
    return walk->visit(walk->context, &listing);
}

static struct perfrig_error *list_table(const struct walk *walk, const pfm_pmu_info_t *table)
{
    const struct libpfm *pfm = &walk->tables->pfm;
    pfm_event_attr_info_t umask;
    pfm_event_info_t event;

    for (int index = table->first_event; index != -1; index = pfm->get_event_next(index)) {
        bool has_umasks = false;

        if (!get_event(pfm, index, &event))
            continue;
        for (int i = 0; i < event.nattrs; i++)
            if (get_umask(pfm, &event, i, &umask)) {
                has_umasks = true;
                TRY(list_name(walk, event.name, umask.name, umask.desc));
            }
        if (!has_umasks)
            TRY(list_name(walk, event.name, NULL, event.desc));
    }
    return NULL;
}

struct perfrig_error *libpfm_names_list(const struct core *core, perfrig_listing_fn visit,
                                        void *context)
{
    const char *unavailable;
    struct libpfm_tables tables;

    TRY(core_why_absent(core, &unavailable));
    if (!load(core, &tables))
        return NULL;
    TRY(choose_tables(core, &tables));
    for (size_t i = 0; i < tables.count; i++)
        if (tables.of_pmu[i].name)
            TRY(list_table(&(struct walk){&tables, i, unavailable, visit, context},
                           &tables.of_pmu[i]));
    return NULL;
}
#endif
