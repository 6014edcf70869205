#include "stream/analysis/series.h"

#include <math.h>
#include <string.h>

#include "job/selector.h"

/* The store keeps one copy of each text, so addresses can stand for its names and scopes. */
struct series_key {
    const char *name;
    const char *scope;
};

const struct series *measures_find(const struct measures *measures, const char *name,
                                   const char *scope)
{
    const struct map *texts = &measures->store->texts;
    struct series_key key = {map_get(texts, name, strlen(name)),
                             map_get(texts, scope, strlen(scope))};

    return map_get(&measures->by_key, &key, sizeof(key));
}

struct gathering {
    struct arena *arena;
    struct measures *measures;
    const struct perfrig_run *run;
};

/* `like` describes the value. Of an event that two groups count, a run gives the first value. */
static struct perfrig_error *add_value(const struct gathering *at, const struct series *like,
                                       double value)
{
    struct series_key key = {like->name, like->scope};
    void **slot = map_slot(&at->measures->by_key, &key, sizeof(key));

    TRY_ALLOC(slot);
    if (!*slot) {
        TRY_ALLOC(*slot = arena_copy(at->arena, like, sizeof(*like)));
        TRY_ALLOC(VEC_PUSH(at->arena, &at->measures->series, *slot));
    }

    struct series *series = *slot;
    if (series->last_run == at->run)
        return NULL;
    if (isnan(value)) {
        series->reason = series->reason ?: like->reason;
        return NULL;
    }
    if (!series->values.count)
        *series = *like;
    series->last_run = at->run;
    series->status = MAX(series->status, like->status);
    series->is_exact &= like->is_exact;
    TRY_ALLOC(VEC_PUSH(at->arena, &series->values, value));
    TRY_ALLOC(VEC_PUSH(at->arena, &series->repeats, at->run->repeat));
    return NULL;
}

static struct perfrig_error *add_counts(const struct gathering *at)
{
    for (size_t i = 0; i < at->run->count_count; i++) {
        const struct perfrig_count *count = at->run->counts[i];
        struct series like = {
            .name = count->name,
            .scope = count->scope,
            .unit = count->unit,
            .event = count->event,
            .reason = count->reason,
            .status = count->status,
            .is_exact = count->flags & PERFRIG_COUNT_EXACT,
        };

        TRY(add_value(at, &like, count->value));
    }
    return NULL;
}

/* A metric is as certain as the least certain of the things that it is made of. */
static void inherit_certainty(const struct measures *measures, struct series *metric)
{
    const string_list *operands = metrics_operands(measures->store->metrics, metric->name);

    if (!operands)
        return;
    metric->is_exact = true;
    VEC_FOREACH (name, operands) {
        const struct series *operand = measures_find(measures, *name, metric->scope);

        metric->is_exact &= operand && operand->is_exact;
        if (operand && operand->values.count)
            metric->status = MAX(metric->status, operand->status);
    }
}

static struct perfrig_error *add_metrics(const struct gathering *at)
{
    for (size_t i = 0; i < at->run->metric_count; i++) {
        const struct perfrig_metric *metric = at->run->metrics[i];
        const struct job_metric *section = metrics_find(at->measures->store->metrics, metric->name);
        struct series like = {
            .name = metric->name,
            .scope = metric->scope,
            .unit = metric->unit,
            .reason = metric->reason,
            .better = section ? section->better : metric->better,
            .status = MAX(metric->status, isnan(metric->value) ? PERFRIG_NOT_COUNTED : 0),
        };

        if (!isnan(metric->value))
            inherit_certainty(at->measures, &like);
        TRY(add_value(at, &like, metric->value));
    }
    return NULL;
}

static struct perfrig_error *add_built_in(const struct gathering *at, struct series like,
                                          double value)
{
    struct store *store = at->measures->store;

    if (isnan(value) && !like.reason)
        return NULL;
    like.status = isnan(value) ? PERFRIG_NOT_COUNTED : PERFRIG_COUNTED;
    like.name = store_text(store, like.name);
    like.scope = store_text(store, like.scope);
    TRY_ALLOC(like.scope && !store->failed);
    return add_value(at, &like, value);
}

static struct perfrig_error *add_latencies(const struct gathering *at,
                                           const struct perfrig_region *region, const char *scope)
{
    FOR_EACH_REGION_MEASURE (measure) {
        struct series like = {.name = measure->name, .scope = scope, .unit = measure->unit};
        double value = region_measure_value(measure, region);
        bool is_jobs_own = metrics_find(at->measures->store->metrics, measure->name) ||
                           measures_find(at->measures, measure->name, "total");

        like.reason = isnan(value) ? REGION_WITHOUT_CALLS : NULL;
        if ((region->flags & PERFRIG_REGION_PROBED) && !is_jobs_own)
            TRY(add_built_in(at, like, value));
    }
    return NULL;
}

static struct perfrig_error *add_times(const struct gathering *at)
{
    struct series seconds = {.name = "seconds", .scope = "total", .unit = "s", .is_hidden = true};

    FOR_EACH_RUN_MEASURE (measure) {
        struct series like = {
            .name = measure->name,
            .scope = "total",
            .unit = measure->unit,
            .reason = run_measure_reason(measure, at->run),
        };

        TRY(add_built_in(at, like, run_measure_value(measure, at->run)));
    }
    TRY(add_built_in(at, seconds, run_seconds(at->run)));
    for (size_t i = 0; i < at->run->region_count; i++) {
        const struct perfrig_region *region = at->run->regions[i];
        struct series wall = {.name = "wall_time", .unit = "ns"};

        wall.scope = seconds.scope = arena_printf(at->arena, "region:%s", region->name);
        TRY(add_built_in(at, wall, (double)region->wall_ns));
        TRY(add_built_in(at, seconds, (double)region->wall_ns / 1e9));
        TRY(add_latencies(at, region, wall.scope));
    }
    return NULL;
}

/* Ranks are not repeats: of merged results only the sums over ranks are used. */
static struct perfrig_error *add_runs(struct arena *arena, struct measures *measures,
                                      uint32_t flags_left_out)
{
    const struct perfrig_workload *workload = measures->workload;
    const struct perfrig_run *const *runs =
        workload->merged_count ? workload->merged : workload->runs;

    for (size_t i = 0; i < (workload->merged_count ?: workload->run_count); i++) {
        struct gathering at = {arena, measures, runs[i]};

        if (runs[i]->flags & flags_left_out)
            continue;
        measures->run_count++;
        TRY(add_counts(&at));
        TRY(add_metrics(&at));
        TRY(add_times(&at));
    }
    return NULL;
}

struct perfrig_error *dataset_gather(struct dataset *dataset, struct store *store)
{
    dataset_free(dataset);
    VEC_FOREACH (kept, &store->workloads)
        TRY_ALLOC(VEC_PUSH(&dataset->arena, &dataset->workloads,
                           (struct measures){.store = store, .workload = &kept->workload}));
    VEC_FOREACH (measures, &dataset->workloads) {
        TRY(add_runs(&dataset->arena, measures, PERFRIG_RUN_FAILED | PERFRIG_RUN_INTERRUPTED));
        if (measures->run_count)
            continue;
        TRY(add_runs(&dataset->arena, measures, PERFRIG_RUN_FAILED));
        measures->is_partial = measures->run_count > 0;
    }
    return NULL;
}

void dataset_free(struct dataset *dataset)
{
    VEC_FOREACH (measures, &dataset->workloads)
        map_free(&measures->by_key);
    arena_free(&dataset->arena);
    *dataset = (struct dataset){0};
}

const struct measures *dataset_find(const struct dataset *dataset, const char *name,
                                    const struct perfrig_workload *other)
{
    VEC_FOREACH (measures, &dataset->workloads)
        if (selector_pairs(name, measures->workload, other))
            return measures;
    return NULL;
}

bool dataset_has_one_name(const struct dataset *dataset)
{
    VEC_FOREACH (measures, &dataset->workloads)
        if (strcmp(measures->workload->name, dataset->workloads.items->workload->name) != 0)
            return false;
    return dataset->workloads.count;
}

const struct measures *dataset_counterpart(const struct dataset *dataset, const struct dataset *own,
                                           const struct perfrig_workload *workload)
{
    /* Two jobs of one workload each leave no doubt, whatever they call it. */
    bool is_plain = dataset_has_one_name(own) && dataset_has_one_name(dataset);
    const char *name = is_plain ? dataset->workloads.items->workload->name : workload->name;
    const struct measures *found = dataset_find(dataset, name, workload);

    return found && found->workload->param_count == workload->param_count ? found : NULL;
}

/* Statistics sort what they are given, and the order of the repeats is still needed. */
static double *copy_values(const struct series *series)
{
    double *copy = calloc(series->values.count + 1, sizeof(*copy));

    if (copy && series->values.count)
        memcpy(copy, series->values.items, series->values.count * sizeof(*copy));
    return copy;
}

struct perfrig_error *series_summarise(const struct series *series, double risk,
                                       struct stats_summary *summary)
{
    AUTO_FREE double *sorted = copy_values(series);

    TRY_ALLOC(sorted);
    *summary = stats_summarise(sorted, series->values.count, risk);
    if (series->is_exact && isnan(summary->low)) {
        summary->low = summary->min;
        summary->high = summary->max;
    }
    return NULL;
}

struct perfrig_error *series_p90(const struct series *series, enum perfrig_direction better,
                                 double risk, struct stats_quantile *p90)
{
    AUTO_FREE double *sorted = copy_values(series);

    TRY_ALLOC(sorted);
    *p90 = stats_quantile(sorted, series->values.count,
                          better == PERFRIG_HIGHER_IS_BETTER ? 0.1 : 0.9, risk);
    return NULL;
}

struct perfrig_error *series_statistic(const struct series *series, enum perfrig_direction better,
                                       enum perfrig_statistic statistic, double *value)
{
    struct stats_summary summary;
    struct stats_quantile p90;

    if (statistic == PERFRIG_STATISTIC_P90) {
        TRY(series_p90(series, better, 0, &p90));
        *value = p90.estimate;
        return NULL;
    }
    TRY(series_summarise(series, 0, &summary));
    *value = statistic == PERFRIG_STATISTIC_MEAN ? summary.mean : summary.median;
    return NULL;
}
