#include "job/metrics.h"

#include <math.h>
#include <string.h>

#include "lib/clock.h"
#include "lib/map.h"

#define REGION_PREFIX "region:"

struct formula {
    const struct job_metric *metric;
    string_list operands;
    bool is_ordered;
    const struct perfrig_metric *result; /* in the scope being evaluated; NULL if it has none */
};

struct scope {
    const char *name;
    VEC(const struct perfrig_count *) counts;
    metric_list brought;
    const struct perfrig_region *region;
    bool is_untimed;
};

struct metrics {
    struct arena arena;
    VEC(struct formula) formulas;
    VEC(struct formula *) order; /* each after those that it names */
    struct map by_name;

    /* Of the current call. */
    struct arena scratch;
    const struct metric_input *input;
    VEC(struct scope *) scopes;
    struct map scopes_by_name;
    const struct scope *scope;
    const char *group; /* where to look first for an event that several groups count */
};

double run_seconds(const struct perfrig_run *run)
{
    if (!run->measured_ns && !(run->flags & PERFRIG_RUN_HAS_WALL_TIME))
        return NAN;
    return (double)run->measured_ns / NS_PER_S;
}

static struct formula *find_formula(const struct metrics *metrics, const char *name)
{
    return map_get(&metrics->by_name, name, strlen(name));
}

static bool add_operand(struct metrics *metrics, struct formula *formula, const char *name)
{
    VEC_FOREACH (known, &formula->operands)
        if (!strcmp(*known, name))
            return true;
    return VEC_PUSH(&metrics->arena, &formula->operands, name);
}

static struct perfrig_error *put_in_order(struct metrics *metrics, struct formula *formula)
{
    const struct expr *expr = formula->metric->expr;

    if (formula->is_ordered)
        return NULL;
    formula->is_ordered = true;
    for (size_t i = 0; expr && i < expr_name_count(expr); i++) {
        struct formula *inner = find_formula(metrics, expr_name(expr, i));

        if (inner)
            TRY(put_in_order(metrics, inner));
        if (!inner || !inner->metric->expr)
            TRY_ALLOC(add_operand(metrics, formula, expr_name(expr, i)));
        else
            for (size_t k = 0; k < inner->operands.count; k++)
                TRY_ALLOC(add_operand(metrics, formula, inner->operands.items[k]));
    }
    TRY_ALLOC(VEC_PUSH(&metrics->arena, &metrics->order, formula));
    return NULL;
}

static struct perfrig_error *read_formulas(struct metrics *metrics, const struct job *job)
{
    VEC_FOREACH (metric, &job->metrics)
        TRY_ALLOC(
            VEC_PUSH(&metrics->arena, &metrics->formulas, (struct formula){.metric = metric}));
    VEC_FOREACH (formula, &metrics->formulas) {
        const char *name = formula->metric->name;
        void **slot = map_slot(&metrics->by_name, name, strlen(name));

        TRY_ALLOC(slot);
        *slot = formula;
    }
    VEC_FOREACH (formula, &metrics->formulas)
        TRY(put_in_order(metrics, formula));
    return NULL;
}

struct perfrig_error *metrics_open(const struct job *job, struct metrics **metrics)
{
    TRY_ALLOC(*metrics = calloc(1, sizeof(**metrics)));

    struct perfrig_error *error = read_formulas(*metrics, job);
    if (error) {
        metrics_close(*metrics);
        *metrics = NULL;
    }
    return error;
}

static void forget_call(struct metrics *metrics)
{
    arena_free(&metrics->scratch);
    map_free(&metrics->scopes_by_name);
    memset(&metrics->scopes, 0, sizeof(metrics->scopes));
}

void metrics_close(struct metrics *metrics)
{
    if (!metrics)
        return;
    forget_call(metrics);
    map_free(&metrics->by_name);
    arena_free(&metrics->arena);
    free(metrics);
}

const struct job_metric *metrics_find(const struct metrics *metrics, const char *name)
{
    const struct formula *formula = find_formula(metrics, name);

    return formula ? formula->metric : NULL;
}

const string_list *metrics_operands(const struct metrics *metrics, const char *name)
{
    const struct formula *formula = find_formula(metrics, name);

    return formula && formula->metric->expr ? &formula->operands : NULL;
}

/* Adds the scope if it is new. NULL without memory, as when the name is NULL. */
static struct scope *scope_named(struct metrics *metrics, const char *name)
{
    void **slot = name ? map_slot(&metrics->scopes_by_name, name, strlen(name)) : NULL;

    if (!slot || *slot)
        return slot ? *slot : NULL;

    struct scope *scope = ARENA_NEW(&metrics->scratch, struct scope);
    if (!scope || !VEC_PUSH(&metrics->scratch, &metrics->scopes, scope))
        return NULL;
    scope->name = name;
    return *slot = scope;
}

static struct perfrig_error *sort_into_scopes(struct metrics *metrics,
                                              const struct metric_input *input)
{
    const struct perfrig_run *run = input->run;
    struct arena *scratch = &metrics->scratch;
    struct scope *scope;

    forget_call(metrics);
    metrics->input = input;
    if (run || !input->count_count)
        TRY_ALLOC(scope_named(metrics, "total"));
    for (size_t i = 0; i < input->count_count; i++) {
        TRY_ALLOC(scope = scope_named(metrics, input->counts[i]->scope));
        TRY_ALLOC(VEC_PUSH(scratch, &scope->counts, input->counts[i]));
        scope->is_untimed |= input->counts[i]->flags & PERFRIG_COUNT_UNTIMED;
    }
    for (size_t i = 0; run && i < run->metric_count; i++) {
        TRY_ALLOC(scope = scope_named(metrics, run->metrics[i]->scope));
        TRY_ALLOC(VEC_PUSH(scratch, &scope->brought, run->metrics[i]));
    }
    for (size_t i = 0; run && i < run->region_count; i++) {
        const char *name = arena_printf(scratch, REGION_PREFIX "%s", run->regions[i]->name);

        TRY_ALLOC(scope = scope_named(metrics, name));
        scope->region = run->regions[i];
    }
    return NULL;
}

static bool is_total(const struct scope *scope)
{
    return !strcmp(scope->name, "total");
}

/* Of the counts of that name: one with a value, and of those the one in the group. */
static const struct perfrig_count *find_count(const struct scope *scope, const char *name,
                                              const char *group)
{
    const struct perfrig_count *best = NULL;

    VEC_FOREACH (item, &scope->counts) {
        const struct perfrig_count *count = *item;

        if (strcmp(count->name, name) != 0)
            continue;
        if (!isnan(count->value) && (!group || !strcmp(count->group, group)))
            return count;
        if (!best || (isnan(best->value) && !isnan(count->value)))
            best = count;
    }
    return best;
}

static const struct perfrig_metric *find_brought(const struct scope *scope, const char *name)
{
    VEC_FOREACH (metric, &scope->brought)
        if (!strcmp((*metric)->name, name))
            return *metric;
    return NULL;
}

static size_t operands_in_group(const struct scope *scope, const struct expr *expr,
                                const char *group)
{
    size_t held = 0;

    for (size_t i = 0; i < expr_name_count(expr); i++) {
        const struct perfrig_count *count = find_count(scope, expr_name(expr, i), group);

        held += count && !isnan(count->value) && !strcmp(count->group, group);
    }
    return held;
}

/* A group's events cover the same time, so the one that holds most operands gives the truest. */
static const char *best_group(const struct scope *scope, const struct expr *expr)
{
    const char *best = NULL;
    size_t most = 0;

    for (size_t i = 0; i < expr_name_count(expr); i++)
        VEC_FOREACH (count, &scope->counts) {
            if (strcmp((*count)->name, expr_name(expr, i)) != 0)
                continue;

            size_t held = operands_in_group(scope, expr, (*count)->group);
            if (held > most) {
                most = held;
                best = (*count)->group;
            }
        }
    return best;
}

static struct expr_value operand(struct metrics *metrics, const char *name, double number,
                                 const char *why_not)
{
    if (!isnan(number))
        return (struct expr_value){.number = number};

    const char *reason =
        arena_printf(&metrics->scratch, "%s has no value: %s", name, why_not ?: "not measured");
    return (struct expr_value){NAN, reason ?: "an operand has no value"};
}

/* A region has a time of its own. Other scopes share that of the run or interval. */
static double scope_seconds(const struct metrics *metrics)
{
    const struct scope *scope = metrics->scope;

    if (scope->region)
        return (double)scope->region->wall_ns / NS_PER_S;
    return strncmp(scope->name, REGION_PREFIX, strlen(REGION_PREFIX)) ? metrics->input->seconds
                                                                      : NAN;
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

static struct expr_value look_up(void *context, const char *name)
{
    static const char whole_run_only[] = "it is known only for a workload's whole run";
    struct metrics *metrics = context;
    const struct formula *formula = find_formula(metrics, name);
    const struct perfrig_metric *metric =
        formula ? formula->result : find_brought(metrics->scope, name);

    if (metric)
        return (struct expr_value){metric->value, metric->reason};
    if (formula && !formula->metric->expr)
        return operand(metrics, name, NAN, whole_run_only);

    const struct perfrig_count *count = find_count(metrics->scope, name, metrics->group);
    if (count)
        return operand(metrics, name, count->value, count->reason);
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
    return operand(metrics, name, NAN, "it was not measured here");
}

static struct expr_value evaluate(struct metrics *metrics, const struct expr *expr)
{
    metrics->group = best_group(metrics->scope, expr);
    return expr_evaluate(expr, look_up, metrics);
}

static bool belongs_in_scope(const struct metrics *metrics, const struct formula *formula)
{
    if (metrics->scopes.count == 1 || is_total(metrics->scope))
        return true;
    VEC_FOREACH (name, &formula->operands)
        if (find_count(metrics->scope, *name, NULL))
            return true;
    return false;
}

static struct perfrig_error *evaluate_scope(struct metrics *metrics, const struct scope *scope)
{
    metrics->scope = scope;
    VEC_FOREACH (item, &metrics->order) {
        struct formula *formula = *item;
        const struct job_metric *metric = formula->metric;

        formula->result = find_brought(scope, metric->name);
        if (formula->result || !metric->expr)
            continue;

        struct expr_value value = evaluate(metrics, metric->expr);
        struct perfrig_metric result = {
            .name = metric->name,
            .scope = scope->name,
            .unit = metric->unit,
            .reason = isnan(value.number) ? value.reason : NULL,
            .value = value.number,
            .better = metric->better,
        };
        TRY_ALLOC(formula->result = arena_copy(&metrics->scratch, &result, sizeof(result)));
    }
    return NULL;
}

struct perfrig_error *metrics_evaluate(struct metrics *metrics, const struct metric_input *input,
                                       metric_list *found)
{
    *found = (metric_list){0};
    if (!metrics->formulas.count && !(input->run && input->run->metric_count))
        return NULL;
    TRY(sort_into_scopes(metrics, input));
    VEC_FOREACH (scope, &metrics->scopes) {
        TRY(evaluate_scope(metrics, *scope));
        VEC_FOREACH (formula, &metrics->formulas)
            if (formula->result &&
                (belongs_in_scope(metrics, formula) || find_brought(*scope, formula->metric->name)))
                TRY_ALLOC(VEC_PUSH(&metrics->scratch, found, formula->result));
        VEC_FOREACH (brought, &(*scope)->brought)
            if (!find_formula(metrics, (*brought)->name))
                TRY_ALLOC(VEC_PUSH(&metrics->scratch, found, *brought));
    }
    return NULL;
}

struct perfrig_error *metrics_evaluate_expr(struct metrics *metrics,
                                            const struct metric_input *input,
                                            const struct expr *expr, struct expr_value *value)
{
    const struct scope *total;

    TRY(sort_into_scopes(metrics, input));
    TRY_ALLOC(total = scope_named(metrics, "total"));
    TRY(evaluate_scope(metrics, total));
    *value = evaluate(metrics, expr);
    return NULL;
}
