#include "stream/analysis/summaries.h"

#include <math.h>
#include <string.h>

#include "stream/analysis/comparison.h"

#define RISK 0.05

/* What a workload's ratios are to. */
struct reference {
    const struct measures *measures; /* NULL for nothing */
    const char *path;                /* NULL within the job */
    struct notices *notices;
};

static const struct measures *first_workload_for(const struct dataset *dataset,
                                                 const struct measures *measures)
{
    const struct measures *first = dataset->workloads.items;
    const struct measures *found =
        dataset_has_one_name(dataset)
            ? first
            : dataset_find(dataset, first->workload->name, measures->workload);

    return found == measures ? NULL : found;
}

static struct perfrig_error *add_ratio(const struct measures *measures,
                                       const struct reference *reference,
                                       struct perfrig_summary *summary)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    struct comparison comparison;
    struct stats_summary baseline;
    struct stats_ratio ratio;

    TRY(comparison_prepare(&scratch, measures, reference->measures, summary->name, summary->scope,
                           &comparison));
    if (comparison.obstacle && reference->path && summary->n && !strcmp(summary->scope, "total"))
        notices_warn(reference->notices, "no ratio to %s: %s", reference->path,
                     comparison.obstacle);
    if (comparison.obstacle)
        return NULL;
    TRY(comparison.is_exact
            ? comparison_span(&comparison, PERFRIG_STATISTIC_MEDIAN, &ratio)
            : comparison_ratio(&comparison, PERFRIG_STATISTIC_MEDIAN, RISK, true, &ratio));
    TRY(series_summarise(comparison.baseline, RISK, &baseline));
    /* There is no share of nothing, and a figure with no upper bound would look exact. */
    if (baseline.median == 0 || !isfinite(ratio.estimate) || isinf(ratio.high))
        return NULL;
    summary->baseline = reference->path ?: reference->measures->workload->label;
    summary->ratio = ratio.estimate;
    summary->ratio_low = ratio.low;
    summary->ratio_high = ratio.high;
    return NULL;
}

static struct perfrig_error *summarise(const struct series *series, struct perfrig_summary *summary)
{
    struct stats_summary figures;

    TRY(series_summarise(series, RISK, &figures));
    *summary = (struct perfrig_summary){
        .name = series->name,
        .scope = series->scope,
        .unit = series->unit,
        .reason = series->values.count ? NULL : series->reason ?: "it was not measured",
        .better = series->better,
        .status = series->status,
        .n = series->values.count,
        .median = figures.median,
        .ci_low = figures.low,
        .ci_high = figures.high,
        .mean = figures.mean,
        .stddev = figures.stddev,
        .min = figures.min,
        .max = figures.max,
        .ratio = NAN,
        .ratio_low = NAN,
        .ratio_high = NAN,
    };
    return NULL;
}

/* What `perfrig compare` wrote keeps its ratios, which are to another file. */
static void restore_ratio(const struct store *store, const struct store_workload *kept,
                          size_t index, struct perfrig_summary *summary)
{
    const struct perfrig_summary *saved =
        index < kept->saved_count ? kept->saved_summaries[index] : NULL;

    if (!saved || !saved->baseline || store->metrics_changed || saved->name != summary->name ||
        saved->scope != summary->scope ||
        map_get(&store->by_label, saved->baseline, strlen(saved->baseline)))
        return;
    summary->baseline = saved->baseline;
    summary->ratio = saved->ratio;
    summary->ratio_low = saved->ratio_low;
    summary->ratio_high = saved->ratio_high;
}

static struct perfrig_error *summarise_workload(struct store_workload *kept,
                                                const struct measures *measures,
                                                const struct reference *reference)
{
    struct store *store = measures->store;
    VEC(const struct perfrig_summary *) list = {0};

    VEC_FOREACH (series, &measures->series) {
        if ((*series)->is_hidden)
            continue;

        struct perfrig_summary *summary = ARENA_NEW(&store->arena, struct perfrig_summary);
        TRY_ALLOC(summary && VEC_PUSH(&store->arena, &list, summary));
        TRY(summarise(*series, summary));
        if (reference->measures)
            TRY(add_ratio(measures, reference, summary));
        if (!reference->path)
            restore_ratio(store, kept, list.count - 1, summary);
    }
    kept->workload.summaries = list.items;
    kept->workload.summary_count = list.count;
    return NULL;
}

struct perfrig_error *summaries_make(struct store *store, const struct dataset *dataset,
                                     const struct baseline *file, struct notices *notices)
{
    for (size_t i = 0; i < dataset->workloads.count; i++) {
        const struct measures *measures = &dataset->workloads.items[i];
        struct reference reference = {
            .measures = file ? dataset_counterpart(&file->dataset, dataset, measures->workload)
                             : first_workload_for(dataset, measures),
            .path = file ? file->path : NULL,
            .notices = notices,
        };

        if (file && !reference.measures)
            notices_warn(notices, "%s has no workload '%s'", file->path, measures->workload->label);
        TRY(summarise_workload(&store->workloads.items[i], measures, &reference));
    }
    return NULL;
}
