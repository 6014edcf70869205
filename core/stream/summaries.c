#include "stream/summaries.h"

#include <math.h>

#include "stream/comparison.h"

#define RISK 0.05

static const struct measures *first_workload_for(const struct survey *survey,
                                                 const struct measures *measures)
{
    const struct measures *first = survey->workloads.items;
    const struct measures *found =
        survey_only_name(survey) ? first
                                 : survey_find(survey, first->workload->name, measures->workload);

    return found == measures ? NULL : found;
}

static struct perfrig_error *add_ratio(const struct measures *measures,
                                       const struct measures *baseline, const char *baseline_name,
                                       struct perfrig_summary *summary)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    struct comparison comparison;
    struct stats_ratio ratio;

    TRY(comparison_prepare(&scratch, measures, baseline, summary->name, summary->scope,
                           &comparison));
    if (comparison.obstacle)
        return NULL;
    TRY(comparison.is_exact ? comparison_span(&comparison, &ratio)
                            : comparison_ratio(&comparison, RISK, true, &ratio));
    if (!isfinite(ratio.estimate))
        return NULL;
    summary->relative_to = baseline_name;
    summary->ratio = ratio.estimate;
    if (isfinite(ratio.high)) {
        summary->ratio_low = ratio.low;
        summary->ratio_high = ratio.high;
    }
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

struct perfrig_error *summaries_make(struct store *store, const struct survey *survey,
                                     const struct baseline *file)
{
    for (size_t i = 0; i < survey->workloads.count; i++) {
        const struct measures *measures = &survey->workloads.items[i];
        struct perfrig_workload *workload = &store->workloads.items[i].workload;
        const struct measures *baseline = file ? survey_counterpart(&file->survey, survey, workload)
                                               : first_workload_for(survey, measures);
        VEC(const struct perfrig_summary *) list = {0};

        VEC_FOREACH (series, &measures->series) {
            if ((*series)->is_hidden)
                continue;

            struct perfrig_summary *summary = ARENA_NEW(&store->arena, struct perfrig_summary);
            TRY_ALLOC(summary && VEC_PUSH(&store->arena, &list, summary));
            TRY(summarise(*series, summary));
            if (baseline)
                TRY(add_ratio(measures, baseline, file ? file->path : baseline->workload->label,
                              summary));
        }
        workload->summaries = list.items;
        workload->summary_count = list.count;
    }
    return NULL;
}
