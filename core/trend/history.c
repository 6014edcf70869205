#include "trend/history.h"

#include <strings.h>

#include "results/saved.h"
#include "stream/analysis/series.h"
#include "trend/files.h"

struct value {
    const char *workload;
    const char *measure;
    const char *scope;
    uint32_t better;
    uint32_t status;
    struct trend_point point;
};

struct file {
    struct trend_result result;
    size_t first_value;
    size_t value_end;
};

struct reader {
    struct arena *arena;
    struct notices *notices;
    struct trend *trend;
    struct map texts; /* every file repeats the same few */
    bool failed;
    VEC(struct file *) files; /* on the heap, like the values */
    VEC(struct value) values;
};

static const char *keep(struct reader *reader, const char *text)
{
    void **slot = map_slot(&reader->texts, text, strlen(text));

    if (slot && !*slot)
        *slot = arena_strdup(reader->arena, text);
    reader->failed |= !slot || !*slot;
    return slot && *slot ? *slot : "";
}

static struct perfrig_error *skip(struct reader *reader, const char *path, const char *reason)
{
    struct trend_skipped skipped = {keep(reader, path), keep(reader, reason)};

    TRY_ALLOC(!reader->failed && VEC_PUSH(reader->arena, &reader->trend->skipped, skipped));
    notices_warn(reader->notices, "%s is skipped: %s", path, reason);
    return NULL;
}

static const char *formula_of(const struct perfrig_results *results, const char *metric)
{
    const char *formula = "";

    for (size_t i = 0; i < results->section_count; i++) {
        const struct perfrig_section *section = results->job[i];

        if (strcasecmp(section->kind, "metric") != 0 || strcmp(section->name, metric) != 0)
            continue;
        for (size_t k = 0; k < section->key_count; k++)
            if (!strcasecmp(section->keys[k]->key, "expr") ||
                !strcasecmp(section->keys[k]->key, "extract"))
                formula = section->keys[k]->value;
    }
    return formula;
}

/* An event that fell back to another, or a longer run, would pass for a change in the program. */
static void describe_method(const struct perfrig_results *results, const struct measures *measures,
                            const struct series *series, struct buffer *text)
{
    static const char *const keys[] = {"duration", "delay"};
    const char *formula = series->event ? "" : formula_of(results, series->name);

    buffer_puts(text, series->event ?: *formula ? formula : series->name);
    for (size_t i = 0; *formula && i < measures->series.count; i++) {
        const struct series *operand = measures->series.items[i];

        if (operand->event && strcmp(operand->event, operand->name) != 0 &&
            !strcmp(operand->scope, series->scope) && strstr(formula, operand->name))
            buffer_printf(text, ", %s as %s", operand->name, operand->event);
    }
    if (*series->unit)
        buffer_printf(text, ", in %s", series->unit);
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (job_setting(results, "run", keys[i]))
            buffer_printf(text, ", %s %s", keys[i], job_setting(results, "run", keys[i]));
    if (results->origin->rank_count > 1)
        buffer_printf(text, ", %u ranks", results->origin->rank_count);
}

/* The numbers of threads and CPUs mean nothing from one result to the next. */
static bool is_followed(const struct series *series)
{
    return series->values.count && !series->is_hidden &&
           (!strcmp(series->scope, "total") ||
            (starts_with(series->scope, "region:") && !strstr(series->scope, "/thread:")));
}

static struct perfrig_error *add_values(struct reader *reader,
                                        const struct perfrig_results *results,
                                        const struct measures *measures)
{
    LOCAL_BUFFER(method);

    for (size_t i = 0; !measures->is_partial && i < measures->series.count; i++) {
        const struct series *series = measures->series.items[i];
        struct stats_summary summary;

        if (!is_followed(series))
            continue;
        TRY(series_summarise(series, 0, &summary));
        buffer_clear(&method);
        describe_method(results, measures, series, &method);

        struct value value = {
            keep(reader, measures->workload->label),
            keep(reader, series->name),
            keep(reader, series->scope),
            series->better,
            series->status,
            {NULL, keep(reader, buffer_text(&method)), keep(reader, series->unit), summary.median,
             NAN},
        };
        if (isfinite(summary.median))
            TRY_ALLOC(!method.failed && VEC_PUSH(NULL, &reader->values, value));
    }
    return NULL;
}

/* By the code that a gate uses, so that both give the same medians. */
static struct perfrig_error *gather(struct reader *reader, const struct perfrig_results *results)
{
    static const struct job no_job;
    CLEANUP(store_free) struct store store = {0};
    CLEANUP(dataset_free) struct dataset dataset = {0};
    const struct perfrig_run *kept;

    TRY(store_begin(&store, &no_job, results));
    for (size_t i = 0; i < results->workload_count; i++)
        for (size_t k = 0; k < results->workloads[i]->run_count; k++)
            TRY(store_add_run(&store, results->workloads[i]->runs[k], &kept));
    TRY(dataset_gather(&dataset, &store));
    VEC_FOREACH (measures, &dataset.workloads)
        TRY(add_values(reader, results, measures));
    return NULL;
}

static struct perfrig_error *add_file(struct reader *reader, const char *path,
                                      const struct perfrig_results *results)
{
    const struct perfrig_origin *origin = results->origin;
    size_t first_value = reader->values.count;

    if (!results->complete)
        return skip(reader, path, "its job was cut short");
    if (origin->rank >= 0 && origin->rank_count > 1)
        return skip(reader, path, "it is of one rank; `perfrig merge` joins the ranks' files");
    TRY(gather(reader, results));
    if (reader->values.count == first_value)
        return skip(reader, path, "it has no value from a run that ended well");

    struct file *file = ARENA_NEW(reader->arena, struct file);
    TRY_ALLOC(file && VEC_PUSH(NULL, &reader->files, file));
    file->first_value = first_value;
    file->value_end = reader->values.count;
    file->result.path = keep(reader, path);
    file->result.origin = (struct perfrig_origin){
        .hostname = keep(reader, origin->hostname),
        .kernel = keep(reader, origin->kernel),
        .cpu = keep(reader, origin->cpu),
        .arch = keep(reader, origin->arch),
        .start_unix_ns = origin->start_unix_ns,
        .cpu_count = origin->cpu_count,
    };
    for (size_t i = 0; i < results->tag_count; i++)
        TRY_ALLOC(VEC_PUSH(reader->arena, &file->result.tags,
                           (struct perfrig_pair){keep(reader, results->tags[i]->key),
                                                 keep(reader, results->tags[i]->value)}));
    TRY_ALLOC(!reader->failed);
    return NULL;
}

static struct perfrig_error *read_file(void *context, const char *path, const char *obstacle)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    const struct perfrig_results *results;

    if (obstacle)
        return skip(context, path, obstacle);

    struct perfrig_error *error = saved_load(&scratch, path, &results);
    if (!error)
        return add_file(context, path, results);
    if (error->status != PERFRIG_BAD_INPUT || is_system_trouble(error->code))
        return error;

    struct perfrig_error *outcome =
        skip(context, path, error->code ? strerror(error->code) : error->cause);
    error_free(error);
    return outcome;
}

static int by_time_and_name(const void *left, const void *right)
{
    const struct trend_result *a = &(*(const struct file *const *)left)->result;
    const struct trend_result *b = &(*(const struct file *const *)right)->result;

    if (a->origin.start_unix_ns != b->origin.start_unix_ns)
        return a->origin.start_unix_ns < b->origin.start_unix_ns ? -1 : 1;
    return strverscmp(a->path, b->path);
}

/* A new series goes after the last of its workload. */
static struct trend_series *add_series(struct reader *reader, const struct value *value)
{
    struct trend_series *series = ARENA_NEW(reader->arena, struct trend_series);

    if (!series || !VEC_PUSH(reader->arena, &reader->trend->series, series))
        return NULL;
    *series = (struct trend_series){
        .workload = value->workload, .measure = value->measure, .scope = value->scope};

    struct trend_series **all = reader->trend->series.items;
    size_t last = reader->trend->series.count - 1, place = last;
    while (place && all[place - 1]->workload != series->workload)
        place--;
    if (place) {
        memmove(all + place + 1, all + place, (last - place) * sizeof(*all));
        all[place] = series;
    }
    return series;
}

static struct perfrig_error *add_result(struct reader *reader, struct file *file,
                                        struct map *by_key)
{
    file->result.index = reader->trend->results.count;
    TRY_ALLOC(VEC_PUSH(reader->arena, &reader->trend->results, &file->result));
    for (size_t i = file->first_value; i < file->value_end; i++) {
        struct value *value = &reader->values.items[i];
        const char *key[] = {value->workload, value->measure, value->scope};
        void **slot = map_slot(by_key, key, sizeof(key));

        TRY_ALLOC(slot && (*slot = *slot ?: add_series(reader, value)));

        struct trend_series *series = *slot;
        series->better = value->better;
        series->status = MAX(series->status, value->status);
        value->point.result = &file->result;
        TRY_ALLOC(VEC_PUSH(reader->arena, &series->points, value->point));
    }
    return NULL;
}

static struct perfrig_error *put_in_order(struct reader *reader)
{
    CLEANUP(map_free) struct map by_key = {0};
    size_t count = reader->files.count;

    if (!count)
        return error_remedy(
            error_new(PERFRIG_BAD_INPUT, "there are no results to show"),
            "`perfrig run -o json:FOLDER/%%t.json -- COMMAND` adds one to a folder");
    qsort(reader->files.items, count, sizeof(*reader->files.items), by_time_and_name);

    bool has_times = reader->files.items[count - 1]->result.origin.start_unix_ns;
    VEC_FOREACH (file, &reader->files)
        TRY(has_times && !(*file)->result.origin.start_unix_ns
                ? skip(reader, (*file)->result.path, "it does not say when it was measured")
                : add_result(reader, *file, &by_key));
    return NULL;
}

struct perfrig_error *trend_read(struct arena *arena, const string_list *paths,
                                 struct notices *notices, struct trend *trend)
{
    struct reader reader = {.arena = arena, .notices = notices, .trend = trend};

    *trend = (struct trend){0};

    struct perfrig_error *error =
        trend_visit_files(paths, read_file, &reader) ?: put_in_order(&reader);
    VEC_FREE(&reader.files);
    VEC_FREE(&reader.values);
    map_free(&reader.texts);
    return error;
}
