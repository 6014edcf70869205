#include "stream/analysis/verdict.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "lib/buffer.h"

/* A ratio that is exactly at the tolerance must not cross it by rounding. */
#define ROUNDING 1e-11
/* A run in the tail is this many times as bad as the baseline's p90, past the tolerance. */
#define TAIL_FACTOR 1.5

static struct perfrig_error *set_reason(struct arena *arena, struct evaluation *evaluation,
                                        const struct buffer *reason)
{
    TRY_ALLOC(!reason->failed);
    TRY_ALLOC(evaluation->check.reason = arena_strdup(arena, buffer_text(reason)));
    return NULL;
}

/* "wall_time", or "the p90 of wall_time". */
static void add_subject(struct buffer *text, const struct evaluation *evaluation,
                        const struct series *series)
{
    enum perfrig_statistic statistic = evaluation->section->statistic;

    if (statistic == PERFRIG_STATISTIC_P90 && series->better == PERFRIG_HIGHER_IS_BETTER)
        buffer_puts(text, "the p10 of ");
    else if (statistic != PERFRIG_STATISTIC_MEDIAN)
        buffer_printf(text, "the %s of ", perfrig_statistic_name(statistic));
    buffer_puts(text, series->name);
}

struct operands {
    const struct expr *expr;
    double *values; /* of each of its names */
};

static struct expr_value look_up(void *context, const char *name)
{
    const struct operands *operands = context;
    size_t index = 0;

    while (strcmp(expr_name(operands->expr, index), name) != 0)
        index++;
    return (struct expr_value){.number = operands->values[index]};
}

struct perfrig_error *verdict_on_assertion(struct arena *arena, struct evaluation *evaluation)
{
    const struct expr *expr = evaluation->section->assertion;
    struct operands operands = {expr, ARENA_ARRAY(arena, double, expr_name_count(expr))};
    LOCAL_BUFFER(reason);

    TRY_ALLOC(operands.values);
    evaluation->comparison.is_exact = true;
    for (size_t i = 0; i < expr_name_count(expr); i++) {
        const char *name = expr_name(expr, i);
        const struct series *series =
            measures_find(evaluation->measures, name, evaluation->check.scope);

        TRY(measures_obstacle(arena, evaluation->measures, name, evaluation->check.scope,
                              &evaluation->check.reason));
        if (evaluation->check.reason)
            return NULL;
        TRY(series_statistic(series, series->better, evaluation->section->statistic,
                             &operands.values[i]));
        evaluation->comparison.is_exact &= series->is_exact;
    }

    struct expr_value value = expr_evaluate(expr, look_up, &operands);
    if (isnan(value.number)) {
        buffer_printf(&reason, "%s has no value: %s", evaluation->section->assertion_text,
                      value.reason);
        return set_reason(arena, evaluation, &reason);
    }
    evaluation->check.verdict = value.number != 0 ? PERFRIG_VERDICT_PASS : PERFRIG_VERDICT_FAIL;
    buffer_printf(&reason, "%s is %s", evaluation->section->assertion_text,
                  value.number != 0 ? "true" : "false");
    for (size_t i = 0; i < expr_name_count(expr); i++) {
        buffer_puts(&reason, i ? ", " : ", with ");
        add_subject(
            &reason, evaluation,
            measures_find(evaluation->measures, expr_name(expr, i), evaluation->check.scope));
        buffer_printf(&reason, " = %.12g", operands.values[i]);
    }
    return set_reason(arena, evaluation, &reason);
}

static enum perfrig_verdict decide(const struct evaluation *evaluation,
                                   const struct stats_ratio *ratio)
{
    bool is_higher_better = evaluation->comparison.series->better == PERFRIG_HIGHER_IS_BETTER;
    double least_loss = is_higher_better ? 1 - ratio->high : ratio->low - 1;
    double most_loss = is_higher_better ? 1 - ratio->low : ratio->high - 1;
    double allowed = evaluation->section->tolerance + ROUNDING;

    if (least_loss > allowed)
        return PERFRIG_VERDICT_FAIL;
    return most_loss <= allowed ? PERFRIG_VERDICT_PASS : PERFRIG_VERDICT_INCONCLUSIVE;
}

/* Fewer runs than this could all miss what happens in one run of ten. */
static size_t runs_to_see_tail(double risk)
{
    return risk > 0 ? (size_t)ceil(log(risk / 2) / log(0.9)) : SIZE_MAX;
}

static size_t runs_needed(enum perfrig_statistic statistic, double risk)
{
    size_t runs = 2;

    if (statistic != PERFRIG_STATISTIC_MEDIAN)
        return statistic == PERFRIG_STATISTIC_P90 ? runs_to_see_tail(risk) : STATS_FEWEST_FOR_MEAN;
    while (risk > 0 && !stats_rank_sum_depth(runs, runs, risk))
        runs++;
    return runs;
}

static void add_change(struct buffer *text, double ratio)
{
    double change = 100 * (ratio - 1);

    if (isinf(change))
        buffer_puts(text, " rose from 0");
    else if (fabs(ratio - 1) < DBL_EPSILON * 4)
        buffer_puts(text, " is unchanged");
    else
        buffer_printf(text, " is %.*f %% %s", (int)fmax(2, -floor(log10(fabs(change)))),
                      fabs(change), change > 0 ? "higher" : "lower");
}

static void describe(const struct evaluation *evaluation, const struct stats_ratio *ratio,
                     struct buffer *text)
{
    const struct series *series = evaluation->comparison.series;

    add_subject(text, evaluation, series);
    add_change(text, ratio->estimate);
    if (evaluation->runs_needed)
        buffer_printf(text, ", but %s takes at least %zu runs on each side",
                      isnan(ratio->low) ? "deciding" : "passing", evaluation->runs_needed);
    else if (isfinite(ratio->high) && ratio->low != ratio->high)
        buffer_printf(text, " (%+.2f to %+.2f %%)", 100 * (ratio->low - 1),
                      100 * (ratio->high - 1));
    else if (isinf(ratio->high) && isfinite(ratio->low))
        buffer_printf(text, " (%+.2f %% or more)", 100 * (ratio->low - 1));
    buffer_printf(text, "; the limit is %c%g %%",
                  series->better == PERFRIG_HIGHER_IS_BETTER ? '-' : '+',
                  100 * evaluation->section->tolerance);
}

static size_t count_worse(const struct series *series, bool is_higher_better, double limit)
{
    size_t count = 0;

    VEC_FOREACH (value, &series->values)
        count += is_higher_better ? *value < limit : *value > limit;
    return count;
}

/* A median does not move when a few runs get much worse, and its verdict must not hide them. */
static struct perfrig_error *describe_tail(const struct evaluation *evaluation, double risk,
                                           struct buffer *text)
{
    const struct series *series = evaluation->comparison.series;
    const struct series *baseline = evaluation->comparison.baseline;
    bool is_higher_better = series->better == PERFRIG_HIGHER_IS_BETTER;
    double factor = TAIL_FACTOR * (1 + evaluation->section->tolerance), p90;
    size_t runs = series->values.count, baseline_runs = baseline->values.count;
    struct stats_ratio mean;

    TRY(series_statistic(baseline, series->better, PERFRIG_STATISTIC_P90, &p90));
    TRY(comparison_ratio(&evaluation->comparison, PERFRIG_STATISTIC_MEAN, risk, true, &mean));

    double limit = is_higher_better ? p90 / factor : p90 * factor;
    size_t bad = count_worse(series, is_higher_better, limit);
    size_t bad_before = count_worse(baseline, is_higher_better, limit);
    /* Past the first, which may be a stray, they are over three times as common as before. */
    bool has_more = bad && (bad - 1) * baseline_runs > 3 * bad_before * runs;

    if (has_more && bad * 20 >= runs && bad * 2 < runs) {
        buffer_printf(text,
                      TAIL_HAS_GROWN "%zu of %zu runs are far worse than the rest, "
                                     "and %zu of the baseline's %zu",
                      bad, runs, bad_before, baseline_runs);
    } else if (evaluation->check.verdict == PERFRIG_VERDICT_PASS &&
               decide(evaluation, &mean) == PERFRIG_VERDICT_FAIL) {
        buffer_puts(text, TAIL_HAS_GROWN "the mean");
        add_change(text, mean.estimate);
    } else {
        return NULL;
    }
    buffer_puts(text, " (statistic = mean or p90 would judge that)");
    return NULL;
}

/* No spread shows what the runs have missed, so too few leave a mean's worse end open. */
static void allow_for_unseen_tail(struct evaluation *evaluation, double risk,
                                  struct stats_ratio *ratio)
{
    const struct series *series = evaluation->comparison.series;

    if (series->values.count >= runs_to_see_tail(risk) || isnan(ratio->low))
        return;
    if (series->better == PERFRIG_HIGHER_IS_BETTER)
        ratio->low = 0;
    else
        ratio->high = INFINITY;
    if (decide(evaluation, ratio) != PERFRIG_VERDICT_FAIL)
        evaluation->runs_needed = runs_to_see_tail(risk);
}

static double finite_or_nan(double value)
{
    return isfinite(value) ? value : NAN;
}

struct perfrig_error *verdict_on_comparison(struct arena *arena, struct evaluation *evaluation,
                                            double risk, bool may_unpair)
{
    const struct comparison *comparison = &evaluation->comparison;
    enum perfrig_statistic statistic = evaluation->section->statistic;
    struct stats_ratio ratio = {NAN, NAN, NAN};
    LOCAL_BUFFER(reason);

    if (comparison->is_exact)
        TRY(comparison_span(comparison, statistic, &ratio));
    /* Threads can make even a simulator's counts differ a little from run to run. */
    if (decide(evaluation, &ratio) == PERFRIG_VERDICT_INCONCLUSIVE) {
        TRY(comparison_ratio(comparison, statistic, risk, may_unpair, &ratio));
        if (statistic == PERFRIG_STATISTIC_MEAN)
            allow_for_unseen_tail(evaluation, risk, &ratio);
    }
    if (isnan(ratio.low))
        evaluation->runs_needed = runs_needed(statistic, risk);

    evaluation->check.verdict = decide(evaluation, &ratio);
    evaluation->check.ratio = finite_or_nan(ratio.estimate);
    evaluation->check.ci_low = finite_or_nan(ratio.low);
    evaluation->check.ci_high = finite_or_nan(ratio.high);
    describe(evaluation, &ratio, &reason);
    if (statistic == PERFRIG_STATISTIC_MEDIAN && evaluation->check.verdict != PERFRIG_VERDICT_FAIL)
        TRY(describe_tail(evaluation, risk, &reason));
    return set_reason(arena, evaluation, &reason);
}
