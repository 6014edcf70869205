#include "json.h"

#include "common/render/document.h"
#include "tables.h"

/* A member of the document that is a list. Each item has a line. */
static void open_list(struct buffer *text, const char *key)
{
    buffer_printf(text, ",\n  \"%s\": [", key);
}

static void put_item(struct buffer *text, json_t *item)
{
    buffer_puts(text, text->length && text->data[text->length - 1] == '[' ? "\n    " : ",\n    ");
    value_format(text, item);
}

static void close_list(struct buffer *text)
{
    buffer_puts(text, text->length && text->data[text->length - 1] == '[' ? "]" : "\n  ]");
}

static json_t *tags_json(const struct trend_result *result)
{
    json_t *tags = json_object();

    VEC_FOREACH (tag, &result->tags)
        value_set(&tags, tag->key, value_text(tag->value));
    return tags;
}

static json_t *result_json(const struct trend_result *result)
{
    uint64_t start = result->origin.start_unix_ns;
    json_t *item = json_object();

    value_set(&item, "index", value_u64(result->index));
    value_set(&item, "tags", tags_json(result));
    value_set(&item, "path", value_text(result->path));
    value_set(&item, "start_unix_ns", start ? value_u64(start) : json_null());
    value_set(&item, "machine", value_u64(result->machine->number));
    return item;
}

static json_t *machine_json(const struct perfrig_origin *origin)
{
    json_t *item = json_object();

    value_set(&item, "hostname", value_text(origin->hostname));
    value_set(&item, "kernel", value_text(origin->kernel));
    value_set(&item, "cpu", value_text(origin->cpu));
    value_set(&item, "arch", value_text(origin->arch));
    value_set(&item, "cpu_count", origin->cpu_count ? value_u64(origin->cpu_count) : json_null());
    return item;
}

static json_t *named_json(const struct trend_series *series)
{
    json_t *item = json_object();

    value_set(&item, "workload", value_text(series->workload));
    value_set(&item, "measure", value_text(series->measure));
    value_set(&item, "scope", value_text(series->scope));
    return item;
}

static json_t *change_json(const struct trend_series *series, const struct trend_change *change)
{
    json_t *item = named_json(series);

    value_set(&item, "index", value_u64(change->to->result->index));
    value_set(&item, "tags", tags_json(change->to->result));
    value_set(&item, "ratio", value_number(change->ratio));
    value_set(&item, "worse", json_boolean(change_is_worse(series, change)));
    value_set(&item, "before", value_number(change->before));
    value_set(&item, "after", value_number(change->after));
    value_set(&item, "unit", value_text(change->to->unit));
    value_set(&item, "from_index", value_u64(change->from->result->index));
    value_set(&item, "from_tags", tags_json(change->from->result));
    value_set(&item, "machine", value_u64(change->to->result->machine->number));
    return item;
}

static json_t *method_json(const struct trend_point *point)
{
    json_t *item = json_object();

    value_set(&item, "index", value_u64(point->result->index));
    value_set(&item, "method", value_text(point->method));
    value_set(&item, "unit", value_text(point->unit));
    return item;
}

static json_t *series_json(const struct trend_series *series)
{
    json_t *item = named_json(series);
    json_t *methods = json_array(), *indexes = json_array(), *values = json_array();

    VEC_FOREACH (point, &series->points) {
        if (point == series->points.items || starts_method(series, point))
            value_append(&methods, method_json(point));
        value_append(&indexes, value_u64(point->result->index));
        value_append(&values, value_number(point->value));
    }
    value_set(&item, "better",
              value_text(series->better == PERFRIG_LOWER_IS_BETTER ? "lower" : "higher"));
    value_set(&item, "status", value_text(perfrig_count_status_name(series->status)));
    value_set(&item, "methods", methods);
    value_set(&item, "indexes", indexes);
    value_set(&item, "values", values);
    return item;
}

static void put_changes(struct buffer *text, const struct trend *trend, bool wants_creeps)
{
    open_list(text, wants_creeps ? "creeps" : "changes");
    VEC_FOREACH (series, &trend->series)
        VEC_FOREACH (change, &(*series)->changes)
            if (change->is_creep == wants_creeps)
                put_item(text, change_json(*series, change));
    close_list(text);
}

void draw_json(const struct trend *trend, const struct perfrig_output_info *output,
               struct buffer *text)
{
    struct trend_result *const *results = trend->results.items;

    (void)output;
    buffer_puts(text, "{\n  \"format\": \"perfrig-trend\",\n  \"version\": 1");
    put_changes(text, trend, false);
    put_changes(text, trend, true);

    open_list(text, "machine_changes");
    for (size_t i = 1; i < trend->results.count; i++)
        if (results[i]->machine != results[i - 1]->machine)
            put_item(text, result_json(results[i]));
    close_list(text);

    open_list(text, "machines");
    VEC_FOREACH (machine, &trend->machines)
        put_item(text, machine_json(&(*machine)->origin));
    close_list(text);

    open_list(text, "skipped");
    VEC_FOREACH (skipped, &trend->skipped) {
        json_t *item = json_object();

        value_set(&item, "path", value_text(skipped->path));
        value_set(&item, "reason", value_text(skipped->reason));
        put_item(text, item);
    }
    close_list(text);

    open_list(text, "results");
    VEC_FOREACH (result, &trend->results)
        put_item(text, result_json(*result));
    close_list(text);

    open_list(text, "series");
    VEC_FOREACH (series, &trend->series)
        put_item(text, series_json(*series));
    close_list(text);
    buffer_puts(text, "\n}\n");
}
