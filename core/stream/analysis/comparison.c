#include "stream/analysis/comparison.h"

#include <math.h>
#include <string.h>

struct perfrig_error *measures_obstacle(struct arena *arena, const struct measures *measures,
                                        const char *name, const char *scope, const char **obstacle)
{
    const struct series *series = measures_find(measures, name, scope);

    *obstacle = NULL;
    if (!measures->run_count || measures->is_partial)
        *obstacle = "no run ended well";
    else if (!series && strcmp(scope, "total") != 0)
        TRY_ALLOC(*obstacle = arena_printf(arena, "%s was not measured in %s", name, scope));
    else if (!series)
        TRY_ALLOC(*obstacle = arena_printf(arena, "%s was not measured", name));
    else if (!series->values.count)
        TRY_ALLOC(*obstacle = arena_printf(arena, "%s has no value: %s", name,
                                           series->reason ?: "it was not measured"));
    return NULL;
}

static bool has_negative(const struct series *series)
{
    VEC_FOREACH (value, &series->values)
        if (*value < 0)
            return true;
    return false;
}

static struct perfrig_error *find_mismatch(struct arena *arena, const struct series *series,
                                           const struct series *baseline, const char **obstacle)
{
    if (*obstacle || !series || !baseline)
        return NULL;
    if (strcmp(series->event ?: "", baseline->event ?: "") != 0)
        TRY_ALLOC(*obstacle =
                      arena_printf(arena, "%s is %s here, but %s in the baseline", series->name,
                                   series->event ?: "a metric", baseline->event ?: "a metric"));
    else if (strcmp(series->unit, baseline->unit) != 0)
        TRY_ALLOC(*obstacle = arena_printf(arena, "%s is in '%s' here, but in '%s' in the baseline",
                                           series->name, series->unit, baseline->unit));
    return NULL;
}

struct perfrig_error *comparison_prepare(struct arena *arena, const struct measures *measures,
                                         const struct measures *baseline, const char *name,
                                         const char *scope, struct comparison *comparison)
{
    const string_list *operands = metrics_operands(measures->store->metrics, name);
    const char **obstacle = &comparison->obstacle;

    *comparison = (struct comparison){0};
    TRY(measures_obstacle(arena, measures, name, scope, obstacle));
    if (*obstacle)
        return NULL;
    TRY(measures_obstacle(arena, baseline, name, scope, obstacle));
    if (*obstacle) {
        TRY_ALLOC(*obstacle = arena_printf(arena, "in the baseline, %s", *obstacle));
        return NULL;
    }

    comparison->series = measures_find(measures, name, scope);
    comparison->baseline = measures_find(baseline, name, scope);
    TRY(find_mismatch(arena, comparison->series, comparison->baseline, obstacle));
    for (size_t i = 0; operands && i < operands->count; i++)
        TRY(find_mismatch(arena, measures_find(measures, operands->items[i], scope),
                          measures_find(baseline, operands->items[i], scope), obstacle));
    if (!*obstacle && (has_negative(comparison->series) || has_negative(comparison->baseline)))
        TRY_ALLOC(*obstacle = arena_printf(
                      arena, "%s has negative values, so a ratio has no meaning", name));
    comparison->is_interleaved = measures->store == baseline->store;
    comparison->is_exact = comparison->series->is_exact && comparison->baseline->is_exact;
    return NULL;
}

/* Keeps the rounds in which both sides have a value. */
static size_t pair_up(const struct series *left, const struct series *right, double *left_values,
                      double *right_values)
{
    size_t count = 0;

    for (size_t i = 0, k = 0; i < left->values.count && k < right->values.count;) {
        if (left->repeats.items[i] < right->repeats.items[k]) {
            i++;
        } else if (left->repeats.items[i] > right->repeats.items[k]) {
            k++;
        } else {
            left_values[count] = left->values.items[i++];
            right_values[count++] = right->values.items[k++];
        }
    }
    return count;
}

static struct perfrig_error *p90_ratio(const struct comparison *comparison, double risk,
                                       struct stats_ratio *ratio)
{
    struct stats_quantile p90, baseline;

    TRY(series_p90(comparison->series, comparison->series->better, risk, &p90));
    TRY(series_p90(comparison->baseline, comparison->series->better, risk, &baseline));
    *ratio = stats_quantile_ratio(p90, baseline);
    return NULL;
}

struct perfrig_error *comparison_ratio(const struct comparison *comparison,
                                       enum perfrig_statistic statistic, double risk,
                                       bool may_unpair, struct stats_ratio *ratio)
{
    const struct series *series = comparison->series;
    const struct series *baseline = comparison->baseline;
    size_t count = series->values.count, baseline_count = baseline->values.count;
    AUTO_FREE double *paired = calloc(2 * count, sizeof(*paired));

    TRY_ALLOC(paired);

    size_t pairs =
        comparison->is_interleaved ? pair_up(series, baseline, paired, paired + count) : 0;
    if (statistic == PERFRIG_STATISTIC_P90)
        return p90_ratio(comparison, risk, ratio);
    /* A run that lacks its partner may be the slow one, so a mean pairs all runs or none. */
    if (statistic == PERFRIG_STATISTIC_MEAN) {
        *ratio = stats_mean_ratio(series->values.items, count, baseline->values.items,
                                  baseline_count, pairs == MAX(count, baseline_count), risk);
        return NULL;
    }
    if (pairs && (!may_unpair || stats_signed_rank_depth(pairs, risk)))
        return stats_paired_ratio(paired, paired + count, pairs, risk, ratio);
    return stats_unpaired_ratio(series->values.items, count, baseline->values.items, baseline_count,
                                risk, ratio);
}

struct perfrig_error *comparison_span(const struct comparison *comparison,
                                      enum perfrig_statistic statistic, struct stats_ratio *ratio)
{
    const struct series *series = comparison->series;
    struct stats_summary values, baseline;
    double value, baseline_value;

    TRY(series_summarise(series, 0, &values));
    TRY(series_summarise(comparison->baseline, 0, &baseline));
    TRY(series_statistic(series, series->better, statistic, &value));
    TRY(series_statistic(comparison->baseline, series->better, statistic, &baseline_value));
    *ratio = (struct stats_ratio){
        .estimate = stats_divide(value, baseline_value),
        .low = stats_divide(values.min, baseline.max),
        .high = stats_divide(values.max, baseline.min),
    };
    return NULL;
}
