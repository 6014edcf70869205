#include "results/store.h"

#include <string.h>
#include <strings.h>

const char *store_text(struct store *store, const char *text)
{
    if (!text)
        return NULL;

    void **slot = map_slot(&store->texts, text, strlen(text));
    if (slot && !*slot)
        *slot = arena_strdup(&store->arena, text);
    if (slot && *slot)
        return *slot;
    store->failed = true;
    return "";
}

bool store_warn(struct store *store, const char *text)
{
    void **slot = map_slot(&store->has_warning, text, strlen(text));

    if (!slot || *slot)
        return slot;
    if (!VEC_PUSH(&store->arena, &store->warnings, store_text(store, text)))
        return false;
    *slot = store;
    store->results.warnings = store->warnings.items;
    store->results.warning_count = store->warnings.count;
    return !store->failed;
}

struct perfrig_error *store_gather_warnings(struct store *store, struct notices *notices)
{
    bool is_kept = true;

    pthread_mutex_lock(&notices->lock);
    VEC_FOREACH (text, &notices->texts)
        is_kept &= store_warn(store, *text);
    pthread_mutex_unlock(&notices->lock);
    TRY_ALLOC(is_kept);
    return NULL;
}

/* Gives a struct that was copied byte for byte its own copies of what it points to. */
typedef void (*adopt_fn)(struct store *store, void *item);

static void *copy_item(struct store *store, const void *item, size_t size, adopt_fn adopt)
{
    void *copy = arena_copy(&store->arena, item, size);

    if (copy)
        adopt(store, copy);
    else
        store->failed = true;
    return copy;
}

static const void *copy_list(struct store *store, const void *list, size_t count, size_t size,
                             adopt_fn adopt)
{
    const void **copies = arena_alloc(&store->arena, count, sizeof(*copies));

    store->failed |= !copies;
    for (size_t i = 0; copies && i < count; i++)
        copies[i] = copy_item(store, ((const void *const *)list)[i], size, adopt);
    return copies;
}

#define ADOPT_TEXT(text) ((text) = store_text(store, text))
#define ADOPT_LIST(list, count, adopt)                                                             \
    ((list) = copy_list(store, list, count, sizeof(**(list)), adopt))

static void adopt_pair(struct store *store, void *item)
{
    struct perfrig_pair *pair = item;

    ADOPT_TEXT(pair->key);
    ADOPT_TEXT(pair->value);
}

static void adopt_section(struct store *store, void *item)
{
    struct perfrig_section *section = item;

    ADOPT_TEXT(section->kind);
    ADOPT_TEXT(section->name);
    ADOPT_LIST(section->keys, section->key_count, adopt_pair);
}

static void adopt_origin(struct store *store, void *item)
{
    struct perfrig_origin *origin = item;

    ADOPT_TEXT(origin->hostname);
    ADOPT_TEXT(origin->kernel);
    ADOPT_TEXT(origin->cpu);
    ADOPT_TEXT(origin->arch);
    ADOPT_TEXT(origin->tool);
    ADOPT_TEXT(origin->launch);
}

static void adopt_count(struct store *store, void *item)
{
    struct perfrig_count *count = item;

    ADOPT_TEXT(count->name);
    ADOPT_TEXT(count->event);
    ADOPT_TEXT(count->group);
    ADOPT_TEXT(count->scope);
    ADOPT_TEXT(count->unit);
    ADOPT_TEXT(count->reason);
}

static void adopt_metric(struct store *store, void *item)
{
    struct perfrig_metric *metric = item;

    ADOPT_TEXT(metric->name);
    ADOPT_TEXT(metric->scope);
    ADOPT_TEXT(metric->unit);
    ADOPT_TEXT(metric->reason);
}

static void adopt_region(struct store *store, void *item)
{
    ADOPT_TEXT(((struct perfrig_region *)item)->name);
}

static void adopt_event_samples(struct store *store, void *item)
{
    ADOPT_TEXT(((struct perfrig_event_samples *)item)->name);
}

static void adopt_totals(struct store *store, void *item)
{
    struct perfrig_sample_totals *totals = item;

    ADOPT_LIST(totals->events, totals->event_count, adopt_event_samples);
}

static void adopt_spread(struct store *store, void *item)
{
    struct perfrig_spread *spread = item;

    ADOPT_TEXT(spread->name);
    ADOPT_TEXT(spread->unit);
    ADOPT_TEXT(spread->over);
    ADOPT_TEXT(spread->min_at);
    ADOPT_TEXT(spread->max_at);
}

static void adopt_summary(struct store *store, void *item)
{
    struct perfrig_summary *summary = item;

    ADOPT_TEXT(summary->name);
    ADOPT_TEXT(summary->scope);
    ADOPT_TEXT(summary->unit);
    ADOPT_TEXT(summary->reason);
    ADOPT_TEXT(summary->baseline);
}

static void adopt_run(struct store *store, void *item)
{
    struct perfrig_run *run = item;

    ADOPT_TEXT(run->workload);
    ADOPT_TEXT(run->hostname);
    ADOPT_TEXT(run->user_time_reason);
    ADOPT_TEXT(run->system_time_reason);
    ADOPT_TEXT(run->max_rss_reason);
    ADOPT_LIST(run->counts, run->count_count, adopt_count);
    ADOPT_LIST(run->metrics, run->metric_count, adopt_metric);
    ADOPT_LIST(run->regions, run->region_count, adopt_region);
    if (run->samples)
        run->samples = copy_item(store, run->samples, sizeof(*run->samples), adopt_totals);
}

static struct perfrig_error *keep_run(struct store *store, const struct perfrig_run *run,
                                      const struct perfrig_run **kept)
{
    struct perfrig_run whole = *run;
    CLEANUP(arena_free) struct arena scratch = {0};
    metric_list list = {0};

    if (store->metrics_changed) {
        for (size_t i = 0; i < run->metric_count; i++)
            if (!metrics_operands(store->metrics, run->metrics[i]->name))
                TRY_ALLOC(VEC_PUSH(&scratch, &list, run->metrics[i]));
        whole.metrics = list.items;
        whole.metric_count = list.count;
    }

    struct metric_input input = {run->counts, run->count_count, run_seconds(run), &whole};
    TRY(metrics_evaluate(store->metrics, &input, &list));
    whole.metrics = list.items;
    whole.metric_count = list.count;
    *kept = copy_item(store, &whole, sizeof(whole), adopt_run);
    TRY_ALLOC(!store->failed);
    return NULL;
}

struct perfrig_error *store_add_run(struct store *store, const struct perfrig_run *run,
                                    const struct perfrig_run **kept)
{
    struct store_workload *owner = map_get(&store->by_label, run->workload, strlen(run->workload));

    if (!owner)
        return error_new(PERFRIG_SYSTEM_ERROR, "a run of the unknown workload '%s'", run->workload);
    TRY(keep_run(store, run, kept));
    TRY_ALLOC(VEC_PUSH(&store->arena, &owner->runs, *kept));
    owner->workload.runs = owner->runs.items;
    owner->workload.run_count = owner->runs.count;
    return NULL;
}

static struct perfrig_error *keep_workload(struct store *store, const struct perfrig_workload *from,
                                           struct store_workload *kept)
{
    struct perfrig_workload *workload = &kept->workload;
    const struct perfrig_run *run = NULL;

    for (size_t i = 0; i < from->merged_count; i++) {
        TRY(keep_run(store, from->merged[i], &run));
        TRY_ALLOC(VEC_PUSH(&store->arena, &kept->merged, run));
    }
    kept->saved_summaries = from->summaries;
    kept->saved_count = from->summary_count;
    ADOPT_LIST(kept->saved_summaries, kept->saved_count, adopt_summary);
    *workload = *from;
    workload->runs = NULL;
    workload->summaries = NULL;
    workload->run_count = workload->summary_count = 0;
    workload->merged = kept->merged.items;
    ADOPT_TEXT(workload->name);
    ADOPT_TEXT(workload->label);
    ADOPT_TEXT(workload->command);
    ADOPT_LIST(workload->params, workload->param_count, adopt_pair);
    ADOPT_LIST(workload->spreads, workload->spread_count, adopt_spread);

    void **slot = map_slot(&store->by_label, from->label, strlen(from->label));
    TRY_ALLOC(slot);
    *slot = kept;
    return NULL;
}

static struct perfrig_error *keep_workloads(struct store *store,
                                            const struct perfrig_results *outline)
{
    size_t count = outline->workload_count;
    const struct perfrig_workload **list = arena_alloc(&store->arena, count, sizeof(*list));

    store->workloads.items = ARENA_ARRAY(&store->arena, struct store_workload, count);
    TRY_ALLOC(list && store->workloads.items);
    for (size_t i = 0; i < count; i++) {
        TRY(keep_workload(store, outline->workloads[i], &store->workloads.items[i]));
        list[i] = &store->workloads.items[i].workload;
    }
    store->results.workloads = list;
    store->results.workload_count = store->workloads.count = count;
    return NULL;
}

struct perfrig_error *store_begin(struct store *store, const struct job *job,
                                  const struct perfrig_results *outline)
{
    struct perfrig_results *results = &store->results;

    *results = (struct perfrig_results){
        .origin = copy_item(store, outline->origin, sizeof(*outline->origin), adopt_origin),
        .job = outline->job,
        .section_count = outline->section_count,
        .seed = outline->seed,
    };
    for (size_t i = 0; i < outline->warning_count; i++)
        TRY_ALLOC(store_warn(store, outline->warnings[i]));
    ADOPT_LIST(results->job, results->section_count, adopt_section);
    TRY_ALLOC(!store->failed);
    TRY(metrics_open(job, &store->metrics));
    VEC_FOREACH (metric, &job->metrics)
        store->metrics_changed |= store_section_changed(store, job, "metric", metric->name);
    TRY(keep_workloads(store, outline));
    TRY_ALLOC(!store->failed);
    return NULL;
}

static const struct perfrig_section *find_section(const struct perfrig_section *const *sections,
                                                  size_t count, const char *kind, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!strcasecmp(sections[i]->kind, kind) && (!name || !strcmp(sections[i]->name, name)))
            return sections[i];
    return NULL;
}

static bool has_pair(const struct perfrig_section *section, const struct perfrig_pair *pair)
{
    for (size_t i = 0; i < section->key_count; i++)
        if (!strcasecmp(section->keys[i]->key, pair->key) &&
            !strcmp(section->keys[i]->value, pair->value))
            return true;
    return false;
}

bool store_section_changed(const struct store *store, const struct job *job, const char *kind,
                           const char *name)
{
    const struct perfrig_section *before =
        find_section(store->results.job, store->results.section_count, kind, name);
    const struct perfrig_section *now =
        find_section(job->sections.items, job->sections.count, kind, name);

    if (!before || !now)
        return now && store->results.section_count;
    for (size_t i = 0; i < now->key_count; i++)
        if (!has_pair(before, now->keys[i]))
            return true;
    return before->key_count != now->key_count;
}

const char *store_setting(const struct store *store, const char *kind, const char *key)
{
    const struct perfrig_section *section =
        find_section(store->results.job, store->results.section_count, kind, NULL);

    for (size_t i = section ? section->key_count : 0; i > 0; i--)
        if (!strcasecmp(section->keys[i - 1]->key, key))
            return section->keys[i - 1]->value;
    return NULL;
}

void store_free(struct store *store)
{
    metrics_close(store->metrics);
    map_free(&store->texts);
    map_free(&store->by_label);
    map_free(&store->has_warning);
    arena_free(&store->arena);
    *store = (struct store){0};
}
