#include "replay/merge/files.h"

#include <string.h>
#include <strings.h>

#include "lib/buffer.h"
#include "lib/clock.h"
#include "results/saved.h"

/* Far more than a launch takes, or than the clocks of a cluster differ. */
#define MOST_START_MINUTES 10

void merge_fault(struct merge *merge, struct perfrig_error *error)
{
    merge->is_incomplete = true;
    notices_fail(merge->notices, error);
}

static struct perfrig_error *check_unmerged(const struct perfrig_results *results)
{
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];

        if (workload->merged_count)
            return error_remedy(error_new(PERFRIG_BAD_INPUT, "it is already merged"),
                                "give the ranks' own files");
        for (size_t k = 1; k < workload->run_count; k++)
            if (workload->runs[k]->repeat <= workload->runs[k - 1]->repeat)
                return error_new(PERFRIG_BAD_INPUT, "damaged: its repeats are out of order");
    }
    if (results->origin->rank_count &&
        (uint32_t)results->origin->rank >= results->origin->rank_count)
        return error_new(PERFRIG_BAD_INPUT, "damaged: it has none of its job's %u ranks",
                         results->origin->rank_count);
    return NULL;
}

static bool decides_counts(const struct perfrig_section *section, const char *key)
{
    static const char *const kinds[] = {"group", "event", "metric", "sampling", JOB_CONSTANTS_KIND};

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (!strcasecmp(section->kind, kinds[i]))
            return true;
    return !strcasecmp(section->kind, "run") && !strcasecmp(key, "repeat");
}

/* Ranks may differ in their arguments and paths; those of a known launch in their programs too. */
static const char *describe_job(struct arena *arena, const struct perfrig_results *results)
{
    LOCAL_BUFFER(text);

    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];
        /* A variable keeps its default only where that applied. */
        const char *ends = strstr(workload->command, "${") ? " :}" : " ";
        size_t program = results->origin->launch ? 0 : strcspn(workload->command, ends);

        buffer_printf(&text, "%s\n%.*s\n", workload->label, (int)program, workload->command);
    }
    for (size_t i = 0; i < results->section_count; i++) {
        const struct perfrig_section *section = results->job[i];

        for (size_t k = 0; k < section->key_count; k++)
            if (decides_counts(section, section->keys[k]->key))
                buffer_printf(&text, "%s %s %s=%s\n", section->kind, section->name,
                              section->keys[k]->key, section->keys[k]->value);
    }
    return text.failed ? NULL : arena_strdup(arena, buffer_text(&text));
}

static struct perfrig_error *load_file(struct merge *merge, const char *path)
{
    struct merge_file file = {.path = path, .position = merge->files.count};
    struct perfrig_error *error = saved_load(merge->arena, path, &file.results);

    error = error ?: error_at(check_unmerged(file.results), path);
    if (error && error->status != PERFRIG_BAD_INPUT)
        return error;
    if (error) {
        merge_fault(merge, error);
        return NULL;
    }
    file.rank = file.results->origin->rank;
    TRY_ALLOC((file.job = describe_job(merge->arena, file.results)) &&
              VEC_PUSH(merge->arena, &merge->files, file));
    return NULL;
}

static int compare_jobs(const struct merge_file *a, const struct merge_file *b)
{
    size_t x = a->results->workload_count, y = b->results->workload_count;

    return x == y ? strcmp(a->job, b->job) : x < y ? -1 : 1;
}

static int compare_kinds(const struct merge_file *a, const struct merge_file *b)
{
    const struct perfrig_origin *x = a->results->origin, *y = b->results->origin;

    return ((a->rank < 0) - (b->rank < 0))
               ?: ((x->rank_count > y->rank_count) - (x->rank_count < y->rank_count))
               ?: strcmp(x->launch ?: "", y->launch ?: "")
               ?: compare_jobs(a, b);
}

static int by_kind_and_start(const void *left, const void *right)
{
    const struct merge_file *a = left, *b = right;
    uint64_t x = a->results->origin->start_unix_ns, y = b->results->origin->start_unix_ns;

    return compare_kinds(a, b) ?: (x > y) - (x < y);
}

static int compare_places(const struct merge_file *a, const struct merge_file *b)
{
    if (a->rank < 0 && b->rank < 0)
        return strcmp(a->results->origin->hostname, b->results->origin->hostname);
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static int by_place(const void *left, const void *right)
{
    const struct merge_file *a = left, *b = right;

    return compare_places(a, b) ?: (a->position > b->position) - (a->position < b->position);
}

/* The middle one, by its start, of the commonest kind; of kinds as common, the first given. */
static struct merge_file choose_model(struct merge *merge)
{
    struct merge_file *files = merge->files.items, model = files[0];
    size_t most = 0, earliest = 0;

    qsort(files, merge->files.count, sizeof(*files), by_kind_and_start);
    for (size_t first = 0, end = 0; first < merge->files.count; first = end) {
        size_t position = SIZE_MAX;

        for (; end < merge->files.count && !compare_kinds(&files[first], &files[end]); end++)
            position = MIN(position, files[end].position);
        if (end - first > most || (end - first == most && position < earliest)) {
            most = end - first;
            earliest = position;
            model = files[first + most / 2];
        }
    }
    return model;
}

static struct perfrig_error *check_belongs(const struct merge_file *file,
                                           const struct merge_file *model)
{
    const struct perfrig_origin *own = file->results->origin, *usual = model->results->origin;
    uint64_t apart_ns = MAX(own->start_unix_ns, usual->start_unix_ns) -
                        MIN(own->start_unix_ns, usual->start_unix_ns);
    uint64_t minutes = own->start_unix_ns && usual->start_unix_ns ? apart_ns / NS_PER_S / 60 : 0;
    const enum perfrig_status bad = PERFRIG_BAD_INPUT;

    if ((file->rank < 0) != (model->rank < 0))
        return error_new(bad, "it has %s rank, unlike %s", file->rank < 0 ? "no" : "a",
                         model->path);
    if (own->rank_count != usual->rank_count)
        return error_new(bad, "it is from another launch than %s: one of %u ranks, not %u",
                         model->path, own->rank_count, usual->rank_count);
    if (strcmp(own->launch ?: "", usual->launch ?: "") != 0)
        return error_new(bad, "it is from another launch than %s: %s, not %s", model->path,
                         own->launch ?: "an unnamed one", usual->launch ?: "an unnamed one");
    if (compare_jobs(file, model))
        return error_new(bad,
                         "it is from another job than %s: the programs, workloads, repeats, events "
                         "or metrics differ",
                         model->path);
    if (file->rank >= 0 && !own->launch && minutes >= MOST_START_MINUTES)
        return error_new(bad, "it is from another launch than %s: they began %llu minutes apart",
                         model->path, (unsigned long long)minutes);
    return NULL;
}

static struct perfrig_error *duplicate(const struct merge_file *file, const struct merge_file *kept)
{
    if (file->rank >= 0)
        return error_new(PERFRIG_BAD_INPUT, "it is a duplicate: rank %d is already in %s",
                         file->rank, kept->path);
    return error_new(PERFRIG_BAD_INPUT,
                     "it is a duplicate: it has no rank, and host '%s' is already in %s",
                     file->results->origin->hostname, kept->path);
}

static void drop_mismatched(struct merge *merge)
{
    struct merge_file model = choose_model(merge), *files = merge->files.items;
    size_t kept = 0;

    qsort(files, merge->files.count, sizeof(*files), by_place);
    VEC_FOREACH (file, &merge->files) {
        struct perfrig_error *error = check_belongs(file, &model);

        if (!error && kept && !compare_places(file, &files[kept - 1]))
            error = duplicate(file, &files[kept - 1]);
        if (error)
            merge_fault(merge, error_at(error_context(error, "left out"), file->path));
        else
            files[kept++] = *file;
    }
    merge->files.count = kept;
}

static void add_gap(struct buffer *list, long long first, long long end)
{
    if (first < end)
        buffer_printf(list, "%s%lld", list->length ? ", " : "", first);
    if (first + 1 < end)
        buffer_printf(list, "-%lld", end - 1);
}

static struct perfrig_error *report_missing(struct merge *merge)
{
    LOCAL_BUFFER(list);
    long long next = 0, count = merge->files.items[0].results->origin->rank_count;

    if (!count)
        notices_warn(merge->notices, "the launcher gave no number of ranks, so the absence of the "
                                     "last ones would go unnoticed");
    VEC_FOREACH (file, &merge->files) {
        add_gap(&list, next, file->rank);
        next = (long long)file->rank + 1;
    }
    add_gap(&list, next, count);
    TRY_ALLOC(!list.failed);
    count = MAX(count, next);

    bool is_one = (size_t)count == merge->files.count + 1;
    if (list.length)
        merge_fault(merge, error_new(PERFRIG_BAD_INPUT,
                                     "%s %s %s missing: the sums cover %zu of %lld ranks",
                                     is_one ? "rank" : "ranks", list.data, is_one ? "is" : "are",
                                     merge->files.count, count));
    return NULL;
}

struct perfrig_error *merge_load(struct merge *merge, const string_list *paths)
{
    VEC_FOREACH (path, paths)
        TRY(load_file(merge, *path));
    if (!merge->files.count)
        return error_new(PERFRIG_BAD_INPUT, "there is nothing to merge");
    drop_mismatched(merge);
    VEC_FOREACH (file, &merge->files)
        if (!file->results->complete)
            merge_fault(
                merge, error_at(error_new(PERFRIG_BAD_INPUT, "its job was cut short"), file->path));
    if (merge->files.items[0].rank >= 0)
        return report_missing(merge);
    VEC_FOREACH (file, &merge->files)
        file->rank = (int32_t)(file - merge->files.items);
    return NULL;
}
