#include "replay/merge/merge.h"

#include <string.h>

#include "lib/map.h"
#include "replay/merge/spreads.h"
#include "replay/merge/verdicts.h"
#include "results/saved.h"

static int by_host_and_rank(const void *left, const void *right)
{
    const struct perfrig_run *a = *(const struct perfrig_run *const *)left;
    const struct perfrig_run *b = *(const struct perfrig_run *const *)right;

    return strcmp(a->hostname, b->hostname) ?: (a->rank > b->rank) - (a->rank < b->rank);
}

/* Copies one rank's runs of a workload into `runs`, and sorts them into rounds. */
static struct perfrig_error *take_runs(struct merge *merge, const struct merge_file *file,
                                       const struct perfrig_workload *own, run_list *runs,
                                       round_list *rounds, struct map *by_repeat)
{
    for (size_t i = 0; i < own->run_count; i++) {
        struct perfrig_run *run = arena_copy(merge->arena, own->runs[i], sizeof(struct saved_run));
        void **slot = map_slot(by_repeat, &own->runs[i]->repeat, sizeof(run->repeat));

        TRY_ALLOC(run && slot && VEC_PUSH(merge->arena, runs, run));
        run->rank = file->rank;
        run->hostname = own->runs[0]->hostname;
        if (!*slot)
            TRY_ALLOC((*slot = ARENA_NEW(merge->arena, struct round)) &&
                      VEC_PUSH(merge->arena, rounds, *slot));
        TRY_ALLOC(VEC_PUSH(merge->arena, &((struct round *)*slot)->runs, run));
    }
    return NULL;
}

static void report_faults(struct merge *merge, const struct merge_file *file,
                          const struct perfrig_workload *own, size_t round_count)
{
    size_t failed = 0;

    for (size_t i = 0; i < own->run_count; i++)
        failed += !!(own->runs[i]->flags & PERFRIG_RUN_FAILED);
    if (failed)
        notices_fail(merge->notices,
                     error_at(error_new(PERFRIG_WORKLOAD_FAILED,
                                        "workload '%s' failed on rank %d in %zu of %zu runs",
                                        own->label, file->rank, failed, own->run_count),
                              file->path));
    if (own->run_count < round_count)
        merge_fault(
            merge,
            error_at(
                error_new(PERFRIG_BAD_INPUT,
                          "rank %d has only %zu of the %zu runs of '%s'; the others have no sum",
                          file->rank, own->run_count, round_count, own->label),
                file->path));
}

static void warn_of_other_commands(struct merge *merge, size_t index)
{
    const struct merge_file *first = merge->files.items;
    const char *usual = first->results->workloads[index]->command;

    VEC_FOREACH (file, &merge->files) {
        const char *command = file->results->workloads[index]->command;

        if (strcmp(command, usual) != 0) {
            notices_warn(merge->notices, "the commands differ: %s has `%s`, and %s `%s`",
                         first->path, usual, file->path, command);
            return;
        }
    }
}

static struct perfrig_error *join_workload(struct merge *merge, struct metrics *metrics,
                                           size_t index, struct perfrig_workload *workload)
{
    CLEANUP(map_free) struct map by_repeat = {0};
    run_list runs = {0}, sums = {0};
    round_list rounds = {0};

    VEC_FOREACH (file, &merge->files)
        TRY(take_runs(merge, file, file->results->workloads[index], &runs, &rounds, &by_repeat));
    VEC_FOREACH (file, &merge->files)
        report_faults(merge, file, file->results->workloads[index], rounds.count);
    warn_of_other_commands(merge, index);
    VEC_FOREACH (item, &rounds) {
        struct round *round = *item;
        struct sum_request request = {round->runs.items, round->runs.count, merge->files.count,
                                      true};

        qsort(round->runs.items, round->runs.count, sizeof(*round->runs.items), by_host_and_rank);
        TRY(merge_sum(merge, metrics, &request, &round->sum));
        TRY_ALLOC(VEC_PUSH(merge->arena, &sums, round->sum));
    }
    *workload = *merge->files.items[0].results->workloads[index];
    workload->summary_count = 0;
    workload->runs = runs.items;
    workload->run_count = runs.count;
    workload->merged = sums.items;
    workload->merged_count = sums.count;
    return merge_spreads(merge, metrics, &rounds, workload);
}

static const char *if_shared(const char *text, const char *other)
{
    return strcmp(text, other) ? "" : text;
}

static void join_origins(const struct merge *merge, struct perfrig_origin *origin)
{
    *origin = *merge->files.items[0].results->origin;
    origin->rank = -1;
    origin->rank_count = origin->rank_count ?: (uint32_t)merge->files.count;
    VEC_FOREACH (file, &merge->files) {
        const struct perfrig_origin *own = file->results->origin;

        origin->hostname = if_shared(origin->hostname, own->hostname);
        origin->kernel = if_shared(origin->kernel, own->kernel);
        origin->cpu = if_shared(origin->cpu, own->cpu);
        origin->arch = if_shared(origin->arch, own->arch);
        origin->tool = if_shared(origin->tool, own->tool);
        origin->cpu_count = origin->cpu_count == own->cpu_count ? own->cpu_count : 0;
        origin->start_unix_ns = MIN(origin->start_unix_ns, own->start_unix_ns);
    }
}

static bool has_tag(const struct perfrig_results *results, const struct perfrig_pair *tag)
{
    for (size_t i = 0; i < results->tag_count; i++)
        if (!strcmp(results->tags[i]->key, tag->key))
            return !strcmp(results->tags[i]->value, tag->value);
    return false;
}

/* A tag that only some ranks have says nothing true of their sum. */
static struct perfrig_error *keep_shared_tags(struct merge *merge, struct perfrig_results *results)
{
    VEC(const struct perfrig_pair *) shared = {0};

    for (size_t i = 0; i < results->tag_count; i++) {
        bool is_shared = true;

        VEC_FOREACH (file, &merge->files)
            is_shared &= has_tag(file->results, results->tags[i]);
        if (is_shared)
            TRY_ALLOC(VEC_PUSH(merge->arena, &shared, results->tags[i]));
    }
    results->tags = shared.items;
    results->tag_count = shared.count;
    return NULL;
}

static struct perfrig_error *join(struct merge *merge, struct metrics *metrics,
                                  struct perfrig_results *results)
{
    *results = *merge->files.items[0].results;

    struct perfrig_origin *origin = ARENA_NEW(merge->arena, struct perfrig_origin);
    const struct perfrig_workload **workloads =
        ARENA_ARRAY(merge->arena, const struct perfrig_workload *, results->workload_count);

    TRY_ALLOC(origin && workloads);
    join_origins(merge, origin);
    TRY(keep_shared_tags(merge, results));
    for (size_t i = 0; i < results->workload_count; i++) {
        struct perfrig_workload *workload = ARENA_NEW(merge->arena, struct perfrig_workload);

        TRY_ALLOC(workloads[i] = workload);
        TRY(join_workload(merge, metrics, i, workload));
    }
    results->origin = origin;
    results->workloads = workloads;
    results->complete = !merge->is_incomplete;
    return merge_verdicts(merge, results);
}

struct perfrig_error *merge_join(struct merge *merge, const struct job *job,
                                 const struct perfrig_results **results)
{
    struct perfrig_results *joined = ARENA_NEW(merge->arena, struct perfrig_results);
    struct metrics *metrics;

    TRY_ALLOC(*results = joined);
    TRY(metrics_open(job, &metrics));

    struct perfrig_error *error = join(merge, metrics, joined);
    metrics_close(metrics);
    return error;
}
