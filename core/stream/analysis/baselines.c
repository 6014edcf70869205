#include "stream/analysis/baselines.h"

#include <string.h>

#include "results/saved.h"

const struct baseline *baselines_find(const struct baseline *list, const char *path)
{
    while (list && (!path || strcmp(list->path, path) != 0))
        list = list->next;
    return list;
}

static void warn_if_different(struct notices *notices, const char *path, const char *what,
                              const char *there, const char *here)
{
    if (*there && *here && strcmp(there, here) != 0)
        notices_warn(notices, "the baseline %s is from another %s: %s, not %s", path, what, there,
                     here);
}

/* A count over half the time would pass for an improvement. */
static void warn_of_other_settings(struct notices *notices, const char *path,
                                   const struct perfrig_results *there,
                                   const struct perfrig_results *here)
{
    static const char *const keys[] = {"duration", "delay"};

    for (size_t i = 0; i < ARRAY_LENGTH(keys) && there->section_count && here->section_count; i++) {
        const char *before = job_setting(there, "run", keys[i]) ?: "none";
        const char *now = job_setting(here, "run", keys[i]) ?: "none";

        if (strcmp(before, now) != 0)
            notices_warn(notices, "the baseline %s has another %s: %s, not %s", path, keys[i],
                         before, now);
    }
}

static uint32_t ranks_summed(const struct perfrig_origin *origin)
{
    return origin->rank < 0 && origin->rank_count ? origin->rank_count : 1;
}

struct perfrig_error *baselines_load(struct baseline **list, const char *path,
                                     const struct job *job, const struct perfrig_results *own,
                                     struct notices *notices)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    const struct perfrig_origin *origin = own->origin;
    const struct perfrig_results *results;
    const struct perfrig_run *kept;

    if (baselines_find(*list, path))
        return NULL;
    TRY(saved_load(&scratch, path, &results));

    struct baseline *baseline = calloc(1, sizeof(*baseline));
    TRY_ALLOC(baseline);
    baseline->path = path;
    baseline->next = *list;
    *list = baseline;
    TRY(store_begin(&baseline->store, job, results));
    for (size_t i = 0; i < results->workload_count; i++)
        for (size_t k = 0; k < results->workloads[i]->run_count; k++)
            TRY(store_add_run(&baseline->store, results->workloads[i]->runs[k], &kept));

    warn_if_different(notices, path, "CPU", results->origin->cpu, origin->cpu);
    warn_if_different(notices, path, "kernel", results->origin->kernel, origin->kernel);
    warn_of_other_settings(notices, path, results, own);
    if (ranks_summed(results->origin) != ranks_summed(origin))
        notices_warn(notices, "the baseline %s sums another number of ranks: %u, not %u", path,
                     ranks_summed(results->origin), ranks_summed(origin));
    if (!results->complete)
        notices_warn(notices, "the baseline %s is from a job that was cut short", path);
    TRY(dataset_gather(&baseline->dataset, &baseline->store));
    VEC_FOREACH (measures, &baseline->dataset.workloads) {
        const struct perfrig_workload *workload = measures->workload;
        size_t runs = workload->merged_count ?: workload->run_count;

        if (measures->run_count && measures->run_count < runs)
            notices_warn(notices, "in the baseline %s, only %zu of the %zu runs of %s ended well",
                         path, measures->run_count, runs, workload->label);
    }
    return NULL;
}

void baselines_free(struct baseline *list)
{
    while (list) {
        struct baseline *next = list->next;

        dataset_free(&list->dataset);
        store_free(&list->store);
        free(list);
        list = next;
    }
}
