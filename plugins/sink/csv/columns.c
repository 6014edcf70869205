#include "columns.h"

#include <strings.h>

#include "common/render/escape.h"
#include "common/try.h"

#define GROUP "group"
#define PARAM "param:"
#define TAG "tag:"

/* NULL unless the name is the prefix and a key. */
static const char *key_after(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);

    return !strncmp(name, prefix, length) && name[length] ? name + length : NULL;
}

/* Unless it is there already. False without memory. */
static bool add_name(struct columns *columns, const char *prefix, const char *key)
{
    VEC_FOREACH (name, &columns->names)
        if (!strcmp(key_after(*name, prefix) ?: "", key))
            return true;

    const char *name = arena_printf(&columns->arena, "%s%s", prefix, key);
    return name && VEC_PUSH(&columns->arena, &columns->names, name);
}

struct perfrig_error *columns_open(struct columns *columns, const struct perfrig_host *host)
{
    const char *given = host->option(host, "columns");

    if (!given || (columns->wants_all = !strcasecmp(given, "all")))
        return NULL;

    char *rest = arena_strdup(&columns->arena, given);
    TRY_ALLOC(host, rest);
    for (const char *name; (name = strsep(&rest, ", \t"));) {
        if (!*name)
            continue;
        if (strcmp(name, GROUP) != 0 && !key_after(name, PARAM) && !key_after(name, TAG))
            return host->error(host, PERFRIG_BAD_INPUT,
                               "write all, or a list such as group, param:threads, tag:commit",
                               "columns: '%s' is not a column", name);
        TRY_ALLOC(host, add_name(columns, "", name));
    }
    return NULL;
}

static bool add_all(struct columns *columns, const struct perfrig_results *results)
{
    bool is_whole = add_name(columns, "", GROUP);

    for (size_t w = 0; w < results->workload_count; w++)
        for (size_t i = 0; i < results->workloads[w]->param_count; i++)
            is_whole &= add_name(columns, PARAM, results->workloads[w]->params[i]->key);
    for (size_t i = 0; i < results->tag_count; i++)
        is_whole &= add_name(columns, TAG, results->tags[i]->key);
    return is_whole;
}

static const char *value_among(const struct perfrig_pair *const *pairs, size_t count,
                               const char *key)
{
    for (size_t i = 0; key && i < count; i++)
        if (!strcmp(pairs[i]->key, key))
            return pairs[i]->value;
    return NULL;
}

static const char *value_of(const char *name, const struct perfrig_results *results,
                            const struct perfrig_workload *workload)
{
    return value_among(results->tags, results->tag_count, key_after(name, TAG))
               ?: value_among(workload->params, workload->param_count, key_after(name, PARAM));
}

static bool keep_fields(struct columns *columns, const struct perfrig_results *results,
                        const struct perfrig_workload *workload)
{
    const char **fields = ARENA_ARRAY(&columns->arena, const char *, columns->names.count);
    void **slot = map_slot(&columns->by_workload, workload->label, strlen(workload->label));

    if (!fields || !slot)
        return false;
    *slot = fields;
    for (size_t i = 0; i < columns->names.count; i++) {
        const char *name = columns->names.items[i];

        if (strcmp(name, GROUP) != 0 &&
            !(fields[i] = arena_strdup(&columns->arena, value_of(name, results, workload) ?: "")))
            return false;
    }
    return true;
}

/* A sink cannot read the header that is there, and rows under the wrong one would be misread. */
static struct perfrig_error *refuse_to_append(const struct columns *columns,
                                              const struct perfrig_host *host)
{
    LOCAL_BUFFER(remedy);

    buffer_puts(&remedy, "list those of its header, such as columns =");
    VEC_FOREACH (name, &columns->names)
        buffer_printf(&remedy, "%s %s", name == columns->names.items ? "" : ",", *name);
    return host->error(host, PERFRIG_BAD_INPUT, buffer_text(&remedy),
                       "columns = all may not fit the header of the file that it appends to");
}

struct perfrig_error *columns_begin(struct columns *columns, const struct perfrig_host *host,
                                    const struct perfrig_results *results)
{
    TRY_ALLOC(host, !columns->wants_all || add_all(columns, results));
    if (columns->wants_all && host->output->info(host)->has_content)
        return refuse_to_append(columns, host);
    VEC_FOREACH (name, &columns->names) {
        bool has_value = !strcmp(*name, GROUP);

        for (size_t i = 0; !has_value && i < results->workload_count; i++)
            has_value = value_of(*name, results, results->workloads[i]);
        if (!has_value)
            host->warn(host, "the column %s stays empty, since the job has no such thing", *name);
    }
    for (size_t i = 0; columns->names.count && i < results->workload_count; i++)
        TRY_ALLOC(host, keep_fields(columns, results, results->workloads[i]));
    return NULL;
}

void columns_choose_workload(struct columns *columns, const char *label)
{
    columns->fields = map_get(&columns->by_workload, label, strlen(label));
}

void columns_add_header(const struct columns *columns, struct buffer *text)
{
    VEC_FOREACH (name, &columns->names) {
        buffer_putc(text, ',');
        escape_csv(text, *name);
    }
}

void columns_add_fields(const struct columns *columns, const char *group, struct buffer *text)
{
    for (size_t i = 0; i < columns->names.count; i++) {
        buffer_putc(text, ',');
        escape_csv(text, columns->fields ? columns->fields[i] ?: group : "");
    }
}

void columns_free(struct columns *columns)
{
    map_free(&columns->by_workload);
    arena_free(&columns->arena);
}
