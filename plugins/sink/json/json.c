/* The results file. */
#include <stdlib.h>

#include "common/entry.h"
#include "common/results/items.h"
#include "common/try.h"
#include "lib/arena.h"
#include "lib/map.h"

#define UNASKED_INTERVALS_MIB 64

enum keep {
    KEEP_AUTO,
    KEEP_YES,
    KEEP_NO,
};

/* A run's part of the intervals' text. */
struct span {
    size_t start;
    size_t end;
};

struct json {
    const struct perfrig_host *host;
    enum keep keep;
    /* They wait as text, because workloads take turns but the document lists them apart. */
    struct buffer intervals; /* each ends in a NUL */
    size_t run_start;
    struct map spans;
    struct arena arena;
    struct buffer key;
    struct document document;
};

static struct perfrig_error *json_open(const struct perfrig_host *host, void **self)
{
    struct json *json = calloc(1, sizeof(*json));

    TRY_ALLOC(host, json);
    json->host = json->document.host = host;
    json->keep = (enum keep)host->option_number(host, "intervals");
    *self = json;
    return NULL;
}

static void json_close(void *self)
{
    struct json *json = self;

    buffer_free(&json->intervals);
    buffer_free(&json->key);
    map_free(&json->spans);
    arena_free(&json->arena);
    free(json);
}

static bool has_an_end(const struct perfrig_results *results)
{
    return !results->origin->is_live || job_setting(results, "run", "duration") ||
           (results->workload_count && *results->workloads[0]->command);
}

static struct perfrig_error *json_begin(void *self, const struct perfrig_results *results)
{
    struct json *json = self;

    if (json->keep == KEEP_AUTO && !has_an_end(results))
        json->keep = KEEP_NO;
    return NULL;
}

static struct perfrig_error *json_interval(void *self, const struct perfrig_interval *interval)
{
    struct json *json = self;

    if (json->keep == KEEP_AUTO && json->intervals.length >> 20 >= UNASKED_INTERVALS_MIB) {
        json->host->warn(json->host,
                         "the results file keeps only the first %d MiB of intervals; for all, "
                         "set intervals = yes, or add a csv or jsonl sink",
                         UNASKED_INTERVALS_MIB);
        json->keep = KEEP_NO;
    }
    if (json->keep == KEEP_NO)
        return NULL;
    value_format(&json->intervals, item_json(&interval_type, interval));
    buffer_putc(&json->intervals, '\0');
    TRY_ALLOC(json->host, !json->intervals.failed);
    return NULL;
}

static void set_key(struct buffer *key, const struct perfrig_run *run)
{
    buffer_clear(key);
    buffer_printf(key, "%u %d %s", run->repeat, run->rank, run->workload);
}

static struct perfrig_error *json_end_run(void *self, const struct perfrig_run *run)
{
    struct json *json = self;
    struct span span = {json->run_start, json->intervals.length};

    if (span.start == span.end)
        return NULL;
    json->run_start = span.end;
    set_key(&json->key, run);

    void **slot = map_slot(&json->spans, buffer_text(&json->key), json->key.length);
    TRY_ALLOC(json->host,
              !json->key.failed && slot && (*slot = arena_copy(&json->arena, &span, sizeof(span))));
    return NULL;
}

static void put_intervals(struct json *json, const struct perfrig_run *run)
{
    const char *lines = json->intervals.data;

    set_key(&json->key, run);
    json->document.text.failed |= json->key.failed;

    const struct span *span = map_get(&json->spans, buffer_text(&json->key), json->key.length);
    if (!span)
        return;
    document_open(&json->document, saved_run_type.fields->key, '[');
    for (size_t at = span->start; at < span->end; at += strlen(lines + at) + 1)
        document_put_formatted(&json->document, NULL, lines + at);
    document_close(&json->document, ']');
}

static void put_members(struct json *json, const struct item_type *type, const void *item);

/* Workloads and runs have a line for each member. Any other item fits on one. */
static void put_list(struct json *json, const struct field *field, struct item_list list)
{
    struct document *document = &json->document;

    document_open(document, field->key, '[');
    for (size_t i = 0; i < list.count; i++) {
        if (field->type != &workload_type && field->type != &run_type) {
            document_put(document, NULL, element_json(field, list.items[i]));
            continue;
        }
        document_open(document, NULL, '{');
        put_members(json, field->type, list.items[i]);
        if (field->type == &run_type)
            put_intervals(json, list.items[i]);
        document_close(document, '}');
    }
    document_close(document, ']');
}

static void put_members(struct json *json, const struct item_type *type, const void *item)
{
    FOR_EACH_FIELD (field, type) {
        if (!field_is_written(field, item))
            continue;
        if (field->kind == FIELD_INLINE)
            put_members(json, field->type, field_object(field, item));
        else if (field->kind == FIELD_LIST || field->kind == FIELD_TEXTS)
            put_list(json, field, field_list(field, item));
        else
            document_put(&json->document, field->key, field_json(field, item));
    }
}

static struct perfrig_error *json_end(void *self, const struct perfrig_results *results)
{
    struct json *json = self;
    struct document *document = &json->document;

    document_open(document, NULL, '{');
    document_put(document, "format", json_string(RESULTS_FORMAT));
    document_put(document, "version", json_integer(RESULTS_VERSION));
    put_members(json, &results_type, results);
    document_close(document, '}');
    return document_finish(document);
}

static const struct perfrig_option options[] = {
    {
        .name = "intervals",
        .help = "keep intervals in the file; auto does if a workload or duration ends the run",
        .fallback = "auto",
        .choices = "auto|yes|no",
        .type = PERFRIG_OPTION_CHOICE,
    },
    {
        .name = "profile",
        .help = "keep each run's counts by function; auto does, except for some recordings",
        .fallback = "auto",
        .choices = "auto|yes|no",
        .type = PERFRIG_OPTION_CHOICE,
    },
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

static uint32_t json_needs(void *self)
{
    const struct perfrig_host *host = ((struct json *)self)->host;
    enum keep keep = (enum keep)host->option_number(host, "profile");

    if (keep == KEEP_YES)
        return PERFRIG_NEED_PROFILES | PERFRIG_NEED_SYMBOLS | PERFRIG_NEED_RUNS;
    return keep == KEEP_AUTO ? PERFRIG_NEED_PROFILES : 0;
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .needs = json_needs,
    .begin = json_begin,
    .interval = json_interval,
    .end_run = json_end_run,
    .end = json_end,
};

PLUGIN_ENTRY(SINK, .name = "json",
             .description = "all results as one document, which report, compare and merge read",
             .options = options, .open = json_open, .close = json_close, .sink = &sink)
