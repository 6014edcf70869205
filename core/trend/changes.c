#include "trend/changes.h"

#include <math.h>

#include "stats/shifts.h"

#define RISK 0.01 /* of any false change in the whole report */

static int order(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

/* 0 if their values can be compared. */
static int by_conditions(const struct trend_point *a, const struct trend_point *b)
{
    return order(a->result->machine->number, b->result->machine->number)
               ?: strcmp(a->method, b->method);
}

static int by_conditions_and_time(const void *left, const void *right)
{
    const struct trend_point *a = *(const struct trend_point *const *)left;
    const struct trend_point *b = *(const struct trend_point *const *)right;

    return by_conditions(a, b) ?: order(a->result->index, b->result->index);
}

static int by_time(const void *left, const void *right)
{
    const struct trend_change *a = left, *b = right;

    return order(a->to->result->index, b->to->result->index);
}

static struct perfrig_error *add_changes(struct arena *arena, struct trend_series *series,
                                         struct trend_point **points, size_t count, double risk)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    double *values = ARENA_ARRAY(&scratch, double, count);
    double *levels = ARENA_ARRAY(&scratch, double, count);
    stats_shift_list shifts = {0};

    TRY_ALLOC(values && levels);
    for (size_t i = 0; i < count; i++)
        values[i] = points[i]->value;
    TRY(stats_find_shifts(&scratch, values, count, risk, levels, &shifts));
    for (size_t i = 0; i < count; i++)
        points[i]->level = levels[i];
    VEC_FOREACH (shift, &shifts) {
        double ratio = shift->after / shift->before;
        struct trend_change change = {
            .is_creep = shift->is_gradual,
            .from = points[shift->first],
            .to = points[shift->last],
            .before = shift->before,
            .after = shift->after,
            .ratio = shift->before > 0 && shift->after >= 0 && isfinite(ratio) ? ratio : NAN,
        };

        TRY_ALLOC(VEC_PUSH(arena, &series->changes, change));
    }
    return NULL;
}

/* Machines that take turns each see a step. The first to see it tells best where it was. */
static void drop_repeated_steps(struct trend_series *series)
{
    const struct trend_change *step = NULL;
    size_t kept = 0;

    VEC_FOREACH (change, &series->changes) {
        if (!change->is_creep && step && change->from->result->index < step->to->result->index &&
            (change->after > change->before) == (step->after > step->before))
            continue;
        series->changes.items[kept++] = *change;
        if (!change->is_creep)
            step = &series->changes.items[kept - 1];
    }
    series->changes.count = kept;
}

static struct perfrig_error *search_series(struct arena *arena, struct trend_series *series,
                                           double risk)
{
    size_t count = series->points.count;
    AUTO_FREE struct trend_point **points = calloc(count, sizeof(*points));

    TRY_ALLOC(points);
    for (size_t i = 0; i < count; i++)
        points[i] = &series->points.items[i];
    qsort(points, count, sizeof(*points), by_conditions_and_time);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && !by_conditions(points[start], points[end]))
            end++;
        TRY(add_changes(arena, series, points + start, end - start,
                        risk * (double)(end - start) / (double)count));
    }
    if (series->changes.count)
        qsort(series->changes.items, series->changes.count, sizeof(struct trend_change), by_time);
    drop_repeated_steps(series);
    return NULL;
}

struct perfrig_error *trend_find_changes(struct arena *arena, struct trend *trend)
{
    VEC_FOREACH (series, &trend->series)
        TRY(search_series(arena, *series, RISK / (double)trend->series.count));
    return NULL;
}
