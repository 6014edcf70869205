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

static void copy_list(struct store *store, const struct field *field, void *item)
{
    struct item_list list = field_list(field, item);
    const void **copies = arena_alloc(&store->arena, list.count, sizeof(*copies));

    store->failed |= !copies;
    for (size_t i = 0; copies && i < list.count; i++)
        copies[i] = field->type ? store_copy(store, field->type, list.items[i])
                                : store_text(store, list.items[i]);
    field_set_list(field, item, (struct item_list){copies, list.count});
}

/* Gives a struct that was copied byte for byte its own copies of what it points to. */
static void copy_members(struct store *store, const struct item_type *type, void *item)
{
    FOR_EACH_FIELD (field, type) {
        void *member = (char *)item + field->offset;

        if (field->kind == FIELD_TEXT)
            *(const char **)member = store_text(store, *(const char **)member);
        else if (field->kind == FIELD_GROUP)
            copy_members(store, field->type, item);
        else if (field->kind >= FIELD_LIST)
            copy_list(store, field, item);
        else if (field->type && field_object(field, item))
            field_set_object(field, item,
                             store_copy(store, field->type, field_object(field, item)));
    }
}

void *store_copy(struct store *store, const struct item_type *type, const void *item)
{
    void *copy = arena_copy(&store->arena, item, type->size);

    if (copy)
        copy_members(store, type, copy);
    store->failed |= !copy;
    return copy;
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
    whole.workload = store_text(store, run->workload);
    *kept = store_copy(store, &run_type, &whole);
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
    *workload = *from;
    workload->run_count = workload->merged_count = 0;
    copy_members(store, &workload_type, workload);
    kept->saved_summaries = workload->summaries;
    kept->saved_count = workload->summary_count;
    workload->summary_count = 0;
    workload->merged = kept->merged.items;
    workload->merged_count = kept->merged.count;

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

/* Those of stored results, and then the job's. A key keeps its first place and its last value. */
static struct perfrig_error *gather_tags(struct store *store, const struct job *job,
                                         const struct perfrig_results *outline)
{
    CLEANUP(map_free) struct map by_key = {0};
    VEC(const struct perfrig_pair *) tags = {0};

    for (size_t i = 0; i < outline->tag_count + job->run.tags.count; i++) {
        const struct perfrig_pair *tag = i < outline->tag_count
                                             ? outline->tags[i]
                                             : &job->run.tags.items[i - outline->tag_count];
        void **slot = map_slot(&by_key, tag->key, strlen(tag->key));

        TRY_ALLOC(slot);
        if (!*slot)
            TRY_ALLOC((*slot = ARENA_NEW(&store->arena, struct perfrig_pair)) &&
                      VEC_PUSH(&store->arena, &tags, *slot));
        *(struct perfrig_pair *)*slot = *tag;
    }
    store->results.tags = tags.items;
    store->results.tag_count = tags.count;
    return NULL;
}

struct perfrig_error *store_begin(struct store *store, const struct job *job,
                                  const struct perfrig_results *outline)
{
    struct perfrig_results *results = &store->results;

    *results = (struct perfrig_results){
        .origin = outline->origin,
        .job = outline->job,
        .section_count = outline->section_count,
        .seed = outline->seed,
    };
    TRY(gather_tags(store, job, outline));
    copy_members(store, &results_type, results);
    for (size_t i = 0; i < outline->warning_count; i++)
        TRY_ALLOC(store_warn(store, outline->warnings[i]));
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
        if (!strcasecmp(sections[i]->kind, kind) && !strcmp(sections[i]->name, name))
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

void store_free(struct store *store)
{
    metrics_close(store->metrics);
    map_free(&store->texts);
    map_free(&store->by_label);
    map_free(&store->has_warning);
    arena_free(&store->arena);
    *store = (struct store){0};
}
