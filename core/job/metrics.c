#include "job/metrics.h"

#include <math.h>
#include <string.h>

#include "lib/clock.h"
#include "lib/human.h"

/* Counters of slots have steps of 0.4 %, and differences of them can be off by two such. */
#define RANGE_SLACK 0.01

/* A value, and how far the counts that it is made of can be trusted to belong together. */
struct outcome {
    struct expr_value value;
    double unchecked; /* the value even if it is out of range */
    const struct perfrig_count *first;
    uint32_t status; /* enum perfrig_count_status */
    bool has_mixed_times;
};

struct tracked {
    const struct job_metric *metric;
    string_list operands;
    bool is_ordered;

    /* In the scope being evaluated. */
    struct perfrig_metric *computed;     /* NULL if it was brought, or has no result */
    const struct perfrig_metric *result; /* NULL if it has none */
    struct outcome own;
    struct outcome in_group; /* as a part of another metric, from the counts of `group` */
    const char *group;
};

struct metrics {
    struct arena arena;
    VEC(struct tracked) all;
    VEC(struct tracked *) order; /* each after those that it names */
    struct map by_name;

    /* Of the current call. */
    struct scopes scopes;
    const struct metric_input *input;
    const struct scope *scope;
};

/* Of one expression. */
struct evaluation {
    struct metrics *metrics;
    const char *group; /* where to look first for an event that several groups count */
    bool takes_unchecked;
    bool uses_time;
    struct outcome outcome;
};

double run_seconds(const struct perfrig_run *run)
{
    if (!run->measured_ns && !(run->flags & PERFRIG_RUN_HAS_WALL_TIME))
        return NAN;
    return (double)run->measured_ns / NS_PER_S;
}

static struct tracked *find_tracked(const struct metrics *metrics, const char *name)
{
    return map_get(&metrics->by_name, name, strlen(name));
}

static bool add_operand(struct metrics *metrics, struct tracked *tracked, const char *name)
{
    VEC_FOREACH (known, &tracked->operands)
        if (!strcmp(*known, name))
            return true;
    return VEC_PUSH(&metrics->arena, &tracked->operands, name);
}

static struct perfrig_error *put_in_order(struct metrics *metrics, struct tracked *tracked)
{
    const struct expr *expr = tracked->metric->expr;

    if (tracked->is_ordered)
        return NULL;
    tracked->is_ordered = true;
    for (size_t i = 0; expr && i < expr_name_count(expr); i++) {
        struct tracked *inner = find_tracked(metrics, expr_name(expr, i));

        if (inner)
            TRY(put_in_order(metrics, inner));
        if (!inner || !inner->metric->expr)
            TRY_ALLOC(add_operand(metrics, tracked, expr_name(expr, i)));
        else
            for (size_t k = 0; k < inner->operands.count; k++)
                TRY_ALLOC(add_operand(metrics, tracked, inner->operands.items[k]));
    }
    TRY_ALLOC(VEC_PUSH(&metrics->arena, &metrics->order, tracked));
    return NULL;
}

static struct perfrig_error *track_all(struct metrics *metrics, const struct job *job)
{
    VEC_FOREACH (metric, &job->metrics)
        TRY_ALLOC(VEC_PUSH(&metrics->arena, &metrics->all, (struct tracked){.metric = metric}));
    VEC_FOREACH (tracked, &metrics->all) {
        const char *name = tracked->metric->name;
        void **slot = map_slot(&metrics->by_name, name, strlen(name));

        TRY_ALLOC(slot);
        *slot = tracked;
    }
    VEC_FOREACH (tracked, &metrics->all)
        TRY(put_in_order(metrics, tracked));
    return NULL;
}

struct perfrig_error *metrics_open(const struct job *job, struct metrics **metrics)
{
    TRY_ALLOC(*metrics = calloc(1, sizeof(**metrics)));

    struct perfrig_error *error = track_all(*metrics, job);
    if (error) {
        metrics_close(*metrics);
        *metrics = NULL;
    }
    return error;
}

void metrics_close(struct metrics *metrics)
{
    if (!metrics)
        return;
    scopes_free(&metrics->scopes);
    map_free(&metrics->by_name);
    arena_free(&metrics->arena);
    free(metrics);
}

const struct job_metric *metrics_find(const struct metrics *metrics, const char *name)
{
    const struct tracked *tracked = find_tracked(metrics, name);

    return tracked ? tracked->metric : NULL;
}

const string_list *metrics_operands(const struct metrics *metrics, const char *name)
{
    const struct tracked *tracked = find_tracked(metrics, name);

    return tracked && tracked->metric->expr ? &tracked->operands : NULL;
}

static bool is_total(const struct scope *scope)
{
    return !strcmp(scope->name, "total");
}

static struct expr_value operand(struct metrics *metrics, const char *name, double number,
                                 const char *why_not)
{
    if (!isnan(number))
        return (struct expr_value){.number = number};

    const char *reason = arena_printf(&metrics->scopes.arena, "%s has no value: %s", name,
                                      why_not ?: "not measured");
    return (struct expr_value){NAN, reason ?: "an operand has no value"};
}

/* A region has a time of its own. Other scopes share that of the run or interval. */
static double scope_seconds(const struct metrics *metrics)
{
    const struct scope *scope = metrics->scope;

    if (scope->region)
        return (double)scope->region->wall_ns / NS_PER_S;
    return starts_with(scope->name, REGION_PREFIX) ? NAN : metrics->input->seconds;
}

static double scope_measure(const struct metrics *metrics, const struct run_measure *measure)
{
    const struct perfrig_run *run = metrics->input->run;

    if (measure->flag != PERFRIG_RUN_HAS_WALL_TIME)
        return run && is_total(metrics->scope) ? run_measure_value(measure, run) : NAN;
    if (run && !metrics->scope->region)
        return run_measure_value(measure, run);
    return round(scope_seconds(metrics) * NS_PER_S);
}

/* An interval has no wall_time of its own, and gives its measured time for that too. */
static bool means_measured_time(const struct metrics *metrics, const char *name)
{
    return !strcmp(name, "seconds") ||
           (!metrics->input->run && !strcmp(name, run_measures[RUN_WALL_TIME].name));
}

static const char whole_run_only[] = "it is known only for a workload's whole run";

/* NULL outside a probed region, and for a name that the job has taken for its own. */
static const struct region_measure *find_region_measure(const struct metrics *metrics,
                                                        const char *name)
{
    const struct perfrig_region *region = metrics->scope->region;

    FOR_EACH_REGION_MEASURE (measure)
        if (region && (region->flags & PERFRIG_REGION_PROBED) && !strcmp(name, measure->name) &&
            !find_tracked(metrics, name) &&
            !scope_find_count(metrics->scopes.all.items[0], name, NULL))
            return measure;
    return NULL;
}

static struct expr_value look_up_measure(struct metrics *metrics, const char *name)
{
    if (metrics->scope->is_untimed && means_measured_time(metrics, name))
        return operand(metrics, name, NAN,
                       "starting or stopping the counters took a large part of so short a time");
    if (!strcmp(name, "seconds"))
        return operand(metrics, name, scope_seconds(metrics), "these counts span no known time");
    FOR_EACH_RUN_MEASURE (at) {
        const struct perfrig_run *run = metrics->input->run;
        const char *reason = run && is_total(metrics->scope) ? run_measure_reason(at, run) : NULL;

        if (!strcmp(name, at->name))
            return operand(metrics, name, scope_measure(metrics, at), reason ?: whole_run_only);
    }

    const struct region_measure *of_region = find_region_measure(metrics, name);
    if (of_region)
        return operand(metrics, name, region_measure_value(of_region, metrics->scope->region),
                       REGION_WITHOUT_CALLS);
    return operand(metrics, name, NAN, "it was not measured here");
}

static bool cover_same_time(const struct perfrig_count *a, const struct perfrig_count *b)
{
    return a->pass == b->pass && ((a->status != PERFRIG_SCALED && b->status != PERFRIG_SCALED) ||
                                  (a->status == b->status && !strcmp(a->group, b->group) &&
                                   a->running_ns == b->running_ns));
}

static void take_part(struct outcome *whole, const struct outcome *part)
{
    whole->has_mixed_times |=
        part->has_mixed_times ||
        (whole->first && part->first && !cover_same_time(whole->first, part->first));
    whole->first = whole->first ?: part->first;
    if (part->status <= PERFRIG_SIMULATED)
        whole->status = MAX(whole->status, part->status);
}

static struct outcome evaluate_in(struct metrics *metrics, const struct tracked *tracked,
                                  const char *group);

/* Where the group has all that an inner metric needs, both cover the same time. */
static const struct outcome *inner_outcome(const struct evaluation *evaluation,
                                           struct tracked *inner)
{
    const char *group = evaluation->group;

    if (!group || !scope_group_has_all(evaluation->metrics->scope, group, &inner->operands))
        return &inner->own;
    if (!inner->group || strcmp(inner->group, group) != 0)
        inner->in_group = evaluate_in(evaluation->metrics, inner, group);
    inner->group = group;
    return &inner->in_group;
}

static struct expr_value look_up(void *context, const char *name)
{
    struct evaluation *evaluation = context;
    struct metrics *metrics = evaluation->metrics;
    struct tracked *tracked = find_tracked(metrics, name);

    if (tracked && tracked->computed) {
        const struct outcome *part = inner_outcome(evaluation, tracked);

        take_part(&evaluation->outcome, part);
        if (part->status != PERFRIG_IMPLAUSIBLE)
            return part->value;
        return operand(metrics, name, evaluation->takes_unchecked ? part->unchecked : NAN,
                       part->value.reason);
    }

    const struct perfrig_metric *brought =
        tracked ? tracked->result : scope_find_brought(metrics->scope, name);
    if (brought)
        return (struct expr_value){brought->value, brought->reason};
    if (tracked)
        return operand(metrics, name, NAN,
                       tracked->metric->expr ? "it holds only for the total" : whole_run_only);

    const struct perfrig_count *count = scope_find_count(metrics->scope, name, evaluation->group);
    if (!count) {
        evaluation->uses_time = true;
        return look_up_measure(metrics, name);
    }
    if (!isnan(count->value))
        take_part(&evaluation->outcome, &(struct outcome){.first = count, .status = count->status});
    return operand(metrics, name, count->value, count->reason);
}

static void check_range(struct metrics *metrics, const struct job_range *range,
                        struct outcome *outcome)
{
    double number = outcome->value.number, slack = (range->high - range->low) * RANGE_SLACK;

    outcome->unchecked = number;
    if (!(range->low < range->high &&
          (number < range->low - slack || number > range->high + slack)))
        return;
    outcome->status = PERFRIG_IMPLAUSIBLE;
    outcome->value = (struct expr_value){
        NAN, arena_printf(&metrics->scopes.arena, "it comes out %s %s, which it cannot be",
                          number < range->low ? "below" : "above",
                          human_number(number < range->low ? range->low : range->high).text)
                 ?: "it is out of its range"};
}

static struct outcome evaluate_in(struct metrics *metrics, const struct tracked *tracked,
                                  const char *group)
{
    struct evaluation evaluation = {metrics, group, .takes_unchecked = false};
    struct expr_value value = expr_evaluate(tracked->metric->expr, look_up, &evaluation);
    struct outcome outcome = isnan(value.number) ? (struct outcome){0} : evaluation.outcome;
    const struct perfrig_count *first = evaluation.outcome.first;

    /* A run's times are those of its first pass. */
    outcome.has_mixed_times |= evaluation.uses_time && outcome.first && outcome.first->pass;
    outcome.value = value;
    if (isnan(value.number) && tracked->metric->level && first && !first->enabled_ns &&
        !first->value)
        outcome.value.reason = "nothing ran on the CPUs that count it";
    check_range(metrics, &tracked->metric->range, &outcome);
    return outcome;
}

static bool belongs_in_scope(const struct metrics *metrics, const struct tracked *tracked)
{
    if (metrics->scopes.all.count == 1 || is_total(metrics->scope))
        return true;
    VEC_FOREACH (name, &tracked->operands)
        if (scope_find_count(metrics->scope, *name, NULL) || find_region_measure(metrics, *name))
            return true;
    return false;
}

/* A group's events cover the same time, so the one that holds most operands gives the truest. */
static struct perfrig_error *compute(struct metrics *metrics, struct tracked *tracked)
{
    const struct job_metric *metric = tracked->metric;

    tracked->group = scope_best_group(metrics->scope, expr_names(metric->expr), &tracked->operands);
    tracked->in_group = tracked->own = evaluate_in(metrics, tracked, tracked->group);

    const struct perfrig_metric result = {
        .name = metric->name,
        .scope = metrics->scope->name,
        .unit = metric->unit,
        .reason = tracked->own.value.reason,
        .value = tracked->own.value.number,
        .better = metric->better,
        .status = tracked->own.status,
        .parent = metric->parent,
        .description = metrics->input->run ? metric->description : NULL,
        .locate = metrics->input->run ? metric->locate : NULL,
        .level = (uint32_t)metric->level,
        .flags = (tracked->own.has_mixed_times ? PERFRIG_METRIC_MIXED_TIMES : 0) |
                 (metric->quiet ? PERFRIG_METRIC_QUIET : 0),
    };
    TRY_ALLOC(tracked->result = tracked->computed =
                  arena_copy(&metrics->scopes.arena, &result, sizeof(result)));
    return NULL;
}

/* An estimate that overshoots its range is no figure, but it does tell where to look. */
static void judge_threshold(struct metrics *metrics, const struct tracked *tracked)
{
    struct evaluation evaluation = {metrics, .takes_unchecked = true};
    double truth = expr_evaluate(tracked->metric->threshold, look_up, &evaluation).number;

    if (!isnan(truth))
        tracked->computed->flags |=
            PERFRIG_METRIC_JUDGED | (truth != 0 ? PERFRIG_METRIC_FLAGGED : 0);
}

static struct perfrig_error *evaluate_scope(struct metrics *metrics, const struct scope *scope)
{
    metrics->scope = scope;
    VEC_FOREACH (item, &metrics->order) {
        struct tracked *tracked = *item;

        tracked->computed = NULL;
        tracked->result = scope_find_brought(scope, tracked->metric->name);
        if (!tracked->result && tracked->metric->expr &&
            (!tracked->metric->is_total_only || is_total(scope)))
            TRY(compute(metrics, tracked));
    }
    VEC_FOREACH (tracked, &metrics->all)
        if (tracked->computed && tracked->metric->threshold)
            judge_threshold(metrics, tracked);
    return NULL;
}

struct perfrig_error *metrics_evaluate(struct metrics *metrics, const struct metric_input *input,
                                       metric_list *found)
{
    struct arena *arena = &metrics->scopes.arena;

    *found = (metric_list){0};
    if (!metrics->all.count && !(input->run && input->run->metric_count))
        return NULL;
    TRY(scopes_sort(&metrics->scopes, metrics->input = input));
    VEC_FOREACH (scope, &metrics->scopes.all) {
        TRY(evaluate_scope(metrics, *scope));
        VEC_FOREACH (tracked, &metrics->all)
            if (tracked->result && (!tracked->computed || belongs_in_scope(metrics, tracked)))
                TRY_ALLOC(VEC_PUSH(arena, found, tracked->result));
        VEC_FOREACH (brought, &(*scope)->brought)
            if (!find_tracked(metrics, (*brought)->name))
                TRY_ALLOC(VEC_PUSH(arena, found, *brought));
    }
    return NULL;
}

struct perfrig_error *metrics_evaluate_expr(struct metrics *metrics,
                                            const struct metric_input *input,
                                            const struct expr *expr, struct expr_value *value)
{
    struct evaluation evaluation = {.metrics = metrics};
    const struct scope *total;

    TRY(scopes_sort(&metrics->scopes, metrics->input = input));
    TRY_ALLOC(total = scopes_named(&metrics->scopes, "total"));
    TRY(evaluate_scope(metrics, total));
    evaluation.group = scope_best_group(total, expr_names(expr), expr_names(expr));
    *value = expr_evaluate(expr, look_up, &evaluation);
    return NULL;
}
