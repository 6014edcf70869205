#include "vendor.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "common/pmu/instances.h"
#include "counters.h"

#define NAME_SIZE 256
#define OTHER_CPUS_SHOWN 24
#define MEND_REMEDY "mend that file, or get the tables again"
#define MIDR_FILE "/sys/devices/system/cpu/cpu%ld/regs/identification/midr_el1"
#define MIDR_ARCHITECTURE 0xf0000

/* On Arm, each kind of core has an id of its own. /proc/cpuinfo tells only the first one's. */
static struct perfrig_error *find_id(struct core *core, size_t kind)
{
    const struct perfrig_host *host = core->host;
    const char *cpus = kind < core->pmus.count ? core->pmus.items[kind]->cpus : NULL;
    long cpu = cpus ? strtol(cpus, NULL, 10) : 0;
    const struct perfrig_cpu_model *model;
    const char **id = &core->ids[kind];
    char path[128];

    TRY(host->machine->cpu_model(host, &model));
    if (model->vendor[0]) {
        *id = arena_printf(&core->tables.arena, "%s-%u-%X-%X", model->vendor, model->family,
                           model->model, model->stepping);
    } else {
        snprintf(path, sizeof(path), MIDR_FILE, cpu);
        TRY(host->machine->read_file(host, path, id));
        if (!*id && core->is_hybrid && cpu)
            *id = "unknown";
        else if (!*id)
            *id = arena_printf(&core->tables.arena, "0x%x",
                               model->family << 24 | (model->stepping >> 4) << 20 |
                                   MIDR_ARCHITECTURE | model->model << 4 | (model->stepping & 0xf));
    }
    TRY_ALLOC(host, *id);
    return NULL;
}

struct perfrig_error *vendor_open(struct core *core)
{
    if (core->has_tables_open)
        return NULL;
    for (size_t kind = 0; kind < core_kind_count(core); kind++) {
        TRY(find_id(core, kind));
        TRY(tables_for_cpu(&core->tables, core->ids[kind], &core->table_of_kind[kind]));
    }
    if (!strchr(core->ids[0], '-'))
        TRY(tables_for_system(&core->tables, &core->system_table));
    core->has_tables_open = true;
    return NULL;
}

struct perfrig_error *vendor_why_lacking(struct core *core, const char **reason,
                                         const char **remedy)
{
    const struct table *table = core->table_of_kind[0];
    struct arena *arena = &core->tables.arena;
    const char *mapfile;
    bool names_tables;

    *reason = table ? table->damage : NO_TABLES;
    *reason = *reason ?: core->system_table ? core->system_table->damage : NULL;
    *remedy = table ? MEND_REMEDY : NO_TABLES_REMEDY;
    if (table || !core->tables.mappings.count)
        return NULL;
    TRY(tables_mapfile_for(&core->tables, core->ids[0], &mapfile, &names_tables));
    if (names_tables) {
        *reason = arena_printf(arena, "there is no table of this CPU (%s)", core->ids[0]);
        *remedy = "name the source of a newer kernel, as in -s pmu.core.tables=FOLDER";
    } else {
        *reason = arena_printf(arena, "%s %s", mapfile,
                               access(mapfile, F_OK) ? "does not exist" : "names no CPU's table");
        *remedy = MEND_REMEDY;
    }
    TRY_ALLOC(core->host, *reason);
    return NULL;
}

bool vendor_is_of_cores(const char *pmu)
{
    return !*pmu || starts_with(pmu, "cpu_");
}

/* A hybrid CPU whose E-cores are turned off in the firmware calls its P-cores' PMU `cpu`. */
bool vendor_is_of_kind(const struct core *core, size_t kind, const char *pmu)
{
    return !*pmu ||
           !strcmp(pmu, core->is_hybrid && kind < core->pmus.count ? core->pmus.items[kind]->name
                                                                   : "cpu_core");
}

bool vendor_find_core_event(const struct core *core, size_t kind, const char *name,
                            struct table_row *row)
{
    struct table_row each;

    TABLE_FOREACH (each, core->table_of_kind[kind], ROW_EVENT, name) {
        if (vendor_is_of_kind(core, kind, each.pmu)) {
            *row = each;
            return true;
        }
    }
    return false;
}

/* Beyond the usual numbering: imx8_ddr covers imx8_ddr0, and hisi_sccl,ddrc hisi_sccl1_ddrc0. */
static bool is_unit(const char *name, const char *unit)
{
    if (sysfs_is_instance(name, unit))
        return true;
    for (size_t length; (length = strcspn(unit, ",")); unit += length + !!unit[length]) {
        if (strncmp(name, unit, length) != 0 || isdigit((unsigned char)unit[length - 1]))
            return false;
        name += length + strspn(name + length, "_0123456789");
    }
    return !*name;
}

struct perfrig_error *vendor_find_pmus(const struct core *core, const struct table_row *row,
                                       pmu_list *pmus)
{
    size_t kept = pmus->count;

    TRY(sysfs_find_pmus(core->host, is_unit, row->pmu, pmus));
    for (size_t i = kept; i < pmus->count; i++) {
        const char *identifier = NULL;

        if (*row->compat)
            TRY(sysfs_read(core->host, pmus->items[i], ".", "identifier", &identifier));
        errno = 0;
        if (!*row->compat || (identifier && matches_whole(row->compat, identifier)))
            pmus->items[kept++] = pmus->items[i];
        TRY_ALLOC(core->host, errno != ENOMEM);
    }
    pmus->count = kept;
    return NULL;
}

struct perfrig_error *vendor_find_uncore_event(const struct core *core, const char *name,
                                               struct table_row *row, pmu_list *pmus)
{
    const struct table *tables[] = {core->table_of_kind[0], core->system_table};
    struct table_row each;

    row->name = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
        TABLE_FOREACH (each, tables[i], ROW_EVENT, name) {
            if (vendor_is_of_cores(each.pmu) || pmus->count)
                continue;
            *row = each;
            TRY(vendor_find_pmus(core, row, pmus));
        }
    }
    return NULL;
}

static bool has_term(const char *terms, const char *term, size_t length)
{
    for (; *terms; terms += strcspn(terms, ","), terms += !!*terms)
        if (strcspn(terms, "=,") == length && !strncmp(terms, term, length))
            return true;
    return false;
}

/* Joins the row's terms with those given. A term that the PMU lacks is no fault of the user's. */
static struct perfrig_error *join_terms(const struct core *core, const struct table_row *row,
                                        const struct perfrig_sysfs_pmu *pmu, const char *given,
                                        struct buffer *terms)
{
    const struct perfrig_host *host = core->host;
    const struct perfrig_encoding *encoding;

    if (*row->problem)
        return host->error(host, PERFRIG_UNAVAILABLE,
                           "write it by its code, as in PMU/event=N,umask=N/",
                           "the vendors' table has it, but %s", row->problem);

    struct perfrig_error *error = host->machine->encode(host, pmu, row->body, &encoding);
    if (error == host->no_memory(host))
        return error;
    if (error) {
        host->free_error(host, error);
        return host->error(host, PERFRIG_UNAVAILABLE,
                           "`perfrig list pmus` shows the terms that it takes; a newer kernel, or "
                           "bare metal, may offer more",
                           "it is %s, which this machine's PMU %s does not take", row->body,
                           pmu->name);
    }
    buffer_puts(terms, given);
    for (const char *term = row->body; *term; term += strcspn(term, ","), term += !!*term)
        if (!has_term(given, term, strcspn(term, "=,")))
            buffer_printf(terms, "%s%.*s", terms->length ? "," : "", (int)strcspn(term, ","), term);
    TRY_ALLOC(host, !terms->failed);
    return NULL;
}

struct perfrig_error *vendor_encode(struct core *core, const char *terms, struct core_event *event)
{
    const struct perfrig_encoding *encoding;
    struct table_row row;

    TRY(vendor_open(core));
    for (size_t kind = 0; kind < core->pmus.count; kind++) {
        const struct perfrig_sysfs_pmu *pmu = core->pmus.items[kind];
        LOCAL_BUFFER(all);

        if (!event->wanted[kind] || !vendor_find_core_event(core, kind, event->name, &row))
            continue;
        TRY(join_terms(core, &row, pmu, terms, &all));
        TRY(core->host->machine->encode(core->host, pmu, buffer_text(&all), &encoding));
        TRY(counters_note(core, &encoding->attr, row.counters));
        event->encodings[kind] = *encoding;
        event->encodings[kind].scale = table_scale(&row, &event->encodings[kind].unit);
        event->found[kind] = true;
    }
    return NULL;
}

struct perfrig_error *vendor_resolve_uncore(struct core *core, const char *pmu, const char *name,
                                            const char *terms,
                                            struct perfrig_resolution *resolution, bool *is_found)
{
    const struct perfrig_host *host = core->host;
    const struct perfrig_encoding *encoding;
    AUTO_PMU_LIST pmus = {0};
    LOCAL_BUFFER(all);
    struct table_row row;
    const char *unit;
    size_t kept = 0;

    TRY(vendor_find_uncore_event(core, name, &row, &pmus));
    if (!(*is_found = row.name))
        return NULL;
    if (!pmus.count)
        return *row.compat ? host->error(host, PERFRIG_UNAVAILABLE, NULL,
                                         "it needs a PMU %s whose identifier is %s, and this "
                                         "machine has none",
                                         row.pmu, row.compat)
                           : instances_explain_absence(host, row.pmu);
    VEC_FOREACH (each, &pmus)
        if (!pmu || instances_match((*each)->name, pmu))
            pmus.items[kept++] = *each;
    if (!(pmus.count = kept))
        return host->error(host, PERFRIG_BAD_INPUT, "leave the PMU out, or name that one",
                           "%s is an event of the PMU %s", row.name, row.pmu);

    TRY(join_terms(core, &row, pmus.items[0], terms, &all));
    VEC_FOREACH (each, &pmus) {
        TRY(host->machine->encode(host, *each, buffer_text(&all), &encoding));
        TRY(counters_note(core, &encoding->attr, row.counters));
    }

    double scale = table_scale(&row, &unit);
    return instances_add(host, &pmus, buffer_text(&all), scale, unit, resolution);
}

struct perfrig_error *vendor_check_whole(const struct core *core, const char *name)
{
    /* No table has a name with a colon. */
    for (size_t kind = 0; !strchr(name, ':') && kind < core_kind_count(core); kind++)
        if (core->table_of_kind[kind] && core->table_of_kind[kind]->damage)
            return core->host->error(core->host, PERFRIG_UNAVAILABLE, MEND_REMEDY, "%s",
                                     core->table_of_kind[kind]->damage);
    return NULL;
}

static bool has_name(const struct table *table, const char *kind, const char *name)
{
    struct table_row row;

    TABLE_FOREACH (row, table, kind, name)
        return true;
    if (strcmp(kind, ROW_METRIC) != 0)
        return false;
    TABLE_FOREACH (row, table, kind, NULL)
        for (const char *group = row.groups; *(group += strspn(group, "; "));
             group += strcspn(group, ";"))
            if (strcspn(group, ";") == strlen(name) && !strncasecmp(group, name, strlen(name)))
                return true;
    return false;
}

static struct perfrig_error *list_other_cpus(struct core *core, const char *kind, const char *name,
                                             struct buffer *list)
{
    VEC(const struct table *) found = {0};
    const struct table *table;

    VEC_FOREACH (mapping, &core->tables.mappings) {
        TRY(tables_load(&core->tables, mapping, &table));

        bool is_new = has_name(table, kind, name);
        VEC_FOREACH (known, &found)
            is_new &= *known != table;
        if (is_new)
            TRY_ALLOC(core->host, VEC_PUSH(&core->tables.arena, &found, table));
    }
    for (size_t i = 0; i < MIN(found.count, OTHER_CPUS_SHOWN); i++)
        buffer_printf(list, "%s%s", i ? ", " : "", found.items[i]->name);
    if (found.count > OTHER_CPUS_SHOWN)
        buffer_printf(list, " and %zu more", found.count - OTHER_CPUS_SHOWN);
    TRY_ALLOC(core->host, !list->failed);
    return NULL;
}

struct perfrig_error *vendor_explain(struct core *core, const char *name)
{
    const struct perfrig_host *host = core->host;
    const struct table *table = core->table_of_kind[0];
    bool is_like_vendors =
        strchr(name, '.') || (isupper((unsigned char)*name) && strchr(name, '_'));
    const char *reason, *remedy;
    struct table_row row;
    LOCAL_BUFFER(others);

    TABLE_FOREACH (row, table, ROW_EVENT, name) {
        TRY(core_require_pmu(core));
        return host->error(
            host, PERFRIG_UNAVAILABLE, "`perfrig list events` shows those that are here",
            "only the PMU %s has it", *row.pmu ? row.pmu : "of another kind of core");
    }
    TRY(vendor_why_lacking(core, &reason, &remedy));
    TRY(list_other_cpus(core, ROW_EVENT, name, &others));
    if (others.length && table && !table->damage)
        return host->error(
            host, PERFRIG_UNAVAILABLE, "`perfrig list events` shows this CPU's events",
            "it is an event of another CPU: %s; this is %s", others.data, table->name);
    if (others.length)
        return host->error(host, PERFRIG_UNAVAILABLE, remedy, "it is an event of %s, but %s",
                           others.data, reason);
    if (reason && (is_like_vendors || (table && strchr(name, '_'))))
        return host->error(host, PERFRIG_UNAVAILABLE, remedy, "%s", reason);
    return NULL;
}

/* A hybrid CPU's metrics start with their kind of core, which no table's do. */
struct perfrig_error *vendor_explain_metric(void *self, const char *name)
{
    struct core *core = self;
    const char *dot = strchr(name, '.');
    const char *plain = dot && starts_with(name, "cpu_") ? dot + 1 : name;
    LOCAL_BUFFER(others);

    TRY(vendor_open(core));

    const struct table *table = core->table_of_kind[0];
    if (!table || has_name(table, ROW_METRIC, plain))
        return NULL;
    TRY(list_other_cpus(core, ROW_METRIC, plain, &others));
    if (!others.length)
        return NULL;
    return core->host->error(core->host, PERFRIG_UNAVAILABLE,
                             "`perfrig list metrics` shows this CPU's metrics",
                             "it belongs to another CPU: %s; this is %s", others.data, table->name);
}

struct walk {
    const struct core *core;
    perfrig_listing_fn visit;
    void *context;
    const char *no_cores; /* why there is no core PMU; or NULL */
    struct map units;     /* by uncore PMU: this walk if the machine has it */
};

static struct perfrig_error *has_unit(struct walk *walk, const struct table_row *row, bool *has)
{
    AUTO_PMU_LIST pmus = {0};
    LOCAL_BUFFER(key);

    buffer_printf(&key, "%s %s", row->pmu, row->compat);

    void **slot = map_slot(&walk->units, buffer_text(&key), key.length);
    TRY_ALLOC(walk->core->host, slot && !key.failed);
    if (!*slot) {
        TRY(vendor_find_pmus(walk->core, row, &pmus));
        *slot = pmus.count ? (void *)walk : (void *)&walk->core->tables;
    }
    *has = *slot == walk;
    return NULL;
}

/* In perf's lower case, and once even if several kinds of core have it. */
static struct perfrig_error *list_row(struct walk *walk, size_t kind, const struct table_row *row)
{
    char spec[NAME_SIZE] = "";
    struct perfrig_listing listing = {sizeof(listing), .spec = spec,
                                      .description = row->description};
    struct table_row earlier;
    bool has = true;

    if (vendor_is_of_cores(row->pmu)) {
        for (size_t i = 0; i < kind; i++)
            has &= !vendor_find_core_event(walk->core, i, row->name, &earlier);
        if (!has || !vendor_is_of_kind(walk->core, kind, row->pmu))
            return NULL;
        listing.unavailable = walk->no_cores;
    } else {
        TRY(has_unit(walk, row, &has));
        if (kind || (!has && *row->compat))
            return NULL;
        listing.unavailable = has ? NULL : "this machine lacks the uncore PMU that counts them";
    }
    for (size_t i = 0; row->name[i] && i + 1 < sizeof(spec); i++)
        spec[i] = (char)tolower((unsigned char)row->name[i]);
    listing.unavailable = *row->problem ? row->problem : listing.unavailable;
    return walk->visit(walk->context, &listing);
}

static struct perfrig_error *list_rows(struct walk *walk)
{
    const struct core *core = walk->core;
    struct table_row row;

    TRY(core_why_absent(core, &walk->no_cores));
    for (size_t kind = 0; kind < core_kind_count(core); kind++)
        TABLE_FOREACH (row, core->table_of_kind[kind], ROW_EVENT, NULL)
            TRY(list_row(walk, kind, &row));
    TABLE_FOREACH (row, core->system_table, ROW_EVENT, NULL)
        TRY(list_row(walk, 0, &row));
    return NULL;
}

struct perfrig_error *vendor_list(const struct core *core, perfrig_listing_fn visit, void *context)
{
    struct walk walk = {core, visit, context, .no_cores = NULL};
    struct perfrig_error *error = list_rows(&walk);

    map_free(&walk.units);
    return error;
}
