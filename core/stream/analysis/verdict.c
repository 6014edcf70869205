#include "stream/analysis/verdict.h"

#include <math.h>
#include <string.h>

#include "lib/buffer.h"

/* A ratio that is exactly at the tolerance must not cross it by rounding. */
#define ROUNDING 1e-11

static struct perfrig_error *set_reason(struct arena *arena, struct trial *trial,
                                        const struct buffer *reason)
{
    TRY_ALLOC(!reason->failed);
    TRY_ALLOC(trial->check.reason = arena_strdup(arena, buffer_text(reason)));
    return NULL;
}

struct medians {
    const struct expr *expr;
    double *values; /* of each of its names */
};

static struct expr_value look_up_median(void *context, const char *name)
{
    const struct medians *medians = context;
    size_t index = 0;

    while (strcmp(expr_name(medians->expr, index), name) != 0)
        index++;
    return (struct expr_value){.number = medians->values[index]};
}

struct perfrig_error *verdict_on_assertion(struct arena *arena, struct trial *trial)
{
    const struct expr *expr = trial->section->assertion;
    struct medians medians = {expr, ARENA_ARRAY(arena, double, expr_name_count(expr))};
    LOCAL_BUFFER(reason);

    TRY_ALLOC(medians.values);
    trial->comparison.is_exact = true;
    for (size_t i = 0; i < expr_name_count(expr); i++) {
        const char *name = expr_name(expr, i);
        const struct series *series = measures_find(trial->measures, name, trial->check.scope);
        struct stats_summary summary;

        TRY(measures_obstacle(arena, trial->measures, name, trial->check.scope,
                              &trial->check.reason));
        if (trial->check.reason)
            return NULL;
        TRY(series_summarise(series, 0, &summary));
        medians.values[i] = summary.median;
        trial->comparison.is_exact &= series->is_exact;
    }

    struct expr_value value = expr_evaluate(expr, look_up_median, &medians);
    if (isnan(value.number)) {
        buffer_printf(&reason, "%s has no value: %s", trial->section->assertion_text, value.reason);
        return set_reason(arena, trial, &reason);
    }
    trial->check.verdict = value.number != 0 ? PERFRIG_VERDICT_PASS : PERFRIG_VERDICT_FAIL;
    buffer_printf(&reason, "%s is %s", trial->section->assertion_text,
                  value.number != 0 ? "true" : "false");
    for (size_t i = 0; i < expr_name_count(expr); i++)
        buffer_printf(&reason, "%s %s = %.12g", i ? "," : ", with", expr_name(expr, i),
                      medians.values[i]);
    return set_reason(arena, trial, &reason);
}

static enum perfrig_verdict decide(const struct trial *trial, const struct stats_ratio *ratio)
{
    bool is_higher_better = trial->comparison.series->better == PERFRIG_HIGHER_IS_BETTER;
    double least_loss = is_higher_better ? 1 - ratio->high : ratio->low - 1;
    double most_loss = is_higher_better ? 1 - ratio->low : ratio->high - 1;
    double allowed = trial->section->tolerance + ROUNDING;

    if (least_loss > allowed)
        return PERFRIG_VERDICT_FAIL;
    return most_loss <= allowed ? PERFRIG_VERDICT_PASS : PERFRIG_VERDICT_INCONCLUSIVE;
}

static size_t runs_needed(double risk)
{
    size_t runs = 2;

    while (risk > 0 && !stats_rank_sum_depth(runs, runs, risk))
        runs++;
    return runs;
}

static void describe(const struct trial *trial, const struct stats_ratio *ratio,
                     struct buffer *text)
{
    const struct series *series = trial->comparison.series;
    double change = 100 * (ratio->estimate - 1);

    if (isinf(change))
        buffer_printf(text, "%s rose from 0", series->name);
    else if (change == 0)
        buffer_printf(text, "%s is unchanged", series->name);
    else
        buffer_printf(text, "%s is %.*f %% %s", series->name,
                      (int)fmax(2, -floor(log10(fabs(change)))), fabs(change),
                      change > 0 ? "higher" : "lower");

    if (trial->runs_needed)
        buffer_printf(text, ", but deciding takes at least %zu runs on each side",
                      trial->runs_needed);
    else if (isfinite(ratio->high) && ratio->low != ratio->high)
        buffer_printf(text, " (%+.2f to %+.2f %%)", 100 * (ratio->low - 1),
                      100 * (ratio->high - 1));
    else if (isinf(ratio->high) && isfinite(ratio->low))
        buffer_printf(text, " (%+.2f %% or more)", 100 * (ratio->low - 1));
    buffer_printf(text, "; the limit is %c%g %%",
                  series->better == PERFRIG_HIGHER_IS_BETTER ? '-' : '+',
                  100 * trial->section->tolerance);
}

static double finite_or_nan(double value)
{
    return isfinite(value) ? value : NAN;
}

struct perfrig_error *verdict_on_comparison(struct arena *arena, struct trial *trial, double risk,
                                            bool may_unpair)
{
    const struct comparison *comparison = &trial->comparison;
    struct stats_ratio ratio = {NAN, NAN, NAN};
    LOCAL_BUFFER(reason);

    if (comparison->is_exact)
        TRY(comparison_span(comparison, &ratio));
    /* Threads can make even a simulator's counts differ a little from run to run. */
    if (decide(trial, &ratio) == PERFRIG_VERDICT_INCONCLUSIVE)
        TRY(comparison_ratio(comparison, risk, may_unpair, &ratio));
    if (isnan(ratio.low))
        trial->runs_needed = runs_needed(risk);

    trial->check.verdict = decide(trial, &ratio);
    trial->check.ratio = finite_or_nan(ratio.estimate);
    trial->check.ci_low = finite_or_nan(ratio.low);
    trial->check.ci_high = finite_or_nan(ratio.high);
    describe(trial, &ratio, &reason);
    return set_reason(arena, trial, &reason);
}
