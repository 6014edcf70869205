#include "stats/shifts.h"

#include <math.h>

#include "stats/ramps.h"
#include "stats/sort.h"

#define LEAST_SHIFT 0.00995 /* 1 %, as a logarithm */
#define LEAST_NOISE 0.001
#define SHORTEST_LEVEL ((size_t)3)
#define OUTLIER_WINDOW (2 * SHORTEST_LEVEL - 1)
#define OUTLIER_DEVIATIONS 5

/* Noise is a share of the value, so the work is on logarithms where those exist. */
struct scale {
    bool is_logarithmic;
    double unit;
    double least, most;
};

static struct scale choose_scale(const double *values, size_t count)
{
    struct scale scale = {.least = values[0], .most = values[0]};

    for (size_t i = 0; i < count; i++) {
        scale.unit += fabs(values[i]) / (double)count;
        scale.least = fmin(scale.least, values[i]);
        scale.most = fmax(scale.most, values[i]);
    }
    scale.is_logarithmic = scale.least > 0;
    scale.unit = isnormal(scale.unit) ? scale.unit : 1;
    return scale;
}

static double scaled(const struct scale *scale, double value)
{
    return scale->is_logarithmic ? log(value) - log(scale->unit) : value / scale->unit;
}

static double unscaled(const struct scale *scale, double level)
{
    /* What rounding leaves of a level of 0 would give a ratio of trillions. */
    double plain = fabs(level) < 1e-9 ? 0 : level * scale->unit;

    return fmin(fmax(scale->is_logarithmic ? exp(level + log(scale->unit)) : plain, scale->least),
                scale->most);
}

/* From the differences of neighbours, less the largest tenth, which steps and outliers make. */
static double first_noise(const double *values, size_t count, double *scratch)
{
    const double trimmed_variance = 0.623; /* of a standard normal's inner nine tenths */
    size_t kept = count - 1 - MAX(count / 10, (size_t)1);
    double sum = 0;

    for (size_t i = 1; i < count; i++)
        scratch[i - 1] = fabs(values[i] - values[i - 1]);
    sort_doubles(scratch, count - 1);
    for (size_t i = 0; i < kept; i++)
        sum += scratch[i] * scratch[i];
    return fmax(sqrt(sum / (double)kept / trimmed_variance / 2), LEAST_NOISE);
}

/* A running median follows a step, but not a burst that is too short to be a level. */
static bool is_outlier(const double *values, size_t count, size_t at, double noise)
{
    size_t first = MIN(at - MIN(at, SHORTEST_LEVEL - 1), count - OUTLIER_WINDOW);
    double window[OUTLIER_WINDOW];

    for (size_t i = 0; i < OUTLIER_WINDOW; i++)
        window[i] = values[first + i];
    sort_doubles(window, OUTLIER_WINDOW);
    return fabs(values[at] - window[OUTLIER_WINDOW / 2]) > OUTLIER_DEVIATIONS * noise;
}

struct search {
    struct arena *arena;
    struct segments segments;
    double *levels;
    stats_shift_list moves; /* in the positions and on the scale of the segments */
};

/* Gradual moves that go the same way are one, so that many small steps add up. */
static bool add_move(struct search *search, struct stats_shift move)
{
    if (search->moves.count && move.is_gradual) {
        struct stats_shift *last = &search->moves.items[search->moves.count - 1];

        if (last->is_gradual && (last->after > last->before) == (move.after > move.before)) {
            last->last = move.last;
            last->after = move.after;
            return true;
        }
    }
    return VEC_PUSH(search->arena, &search->moves, move);
}

/* Short segments may lie between the two. The step is where the values are first mostly over. */
static bool add_boundary(struct search *search, struct segment left, const struct segment *right)
{
    const struct segments *segments = &search->segments;
    struct stats_shift move = {false, left.end - 1, left.end,
                               segment_level(&left, (double)left.end - 0.5),
                               segment_level(right, (double)right->start - 0.5)};
    double jump = move.after - move.before;
    double doubt = segment_doubt(&left, (double)left.end - 0.5) +
                   segment_doubt(right, (double)right->start - 0.5);

    if ((right->is_joined && left.end == right->start) ||
        jump * jump < doubt * segments->penalty / 2)
        return true;
    while (move.last < right->start && (segments->values[move.last] - move.before) / jump < 0.5)
        move.last++;
    move.is_gradual = fabs(jump) < LEAST_SHIFT;
    return add_move(search, move);
}

static bool find_moves(struct search *search)
{
    const struct segment *left = NULL;

    VEC_FOREACH (segment, &search->segments.list) {
        bool is_level = segment->end - segment->start >= SHORTEST_LEVEL;

        for (size_t i = segment->start; i < segment->end; i++)
            search->levels[i] = segment_level(is_level || !left ? segment : left, (double)i);
        if (!is_level)
            continue;
        if (left && !add_boundary(search, *left, segment))
            return false;
        if (segment->is_sloped &&
            !add_move(search, (struct stats_shift){true, segment->start, segment->end - 1,
                                                   search->levels[segment->start],
                                                   search->levels[segment->end - 1]}))
            return false;
        left = segment;
    }
    return true;
}

struct perfrig_error *stats_find_shifts(struct arena *arena, const double *values, size_t count,
                                        double risk, double *levels, stats_shift_list *shifts)
{
    for (size_t i = 0; i < count; i++)
        levels[i] = NAN;
    if (count < 2 * SHORTEST_LEVEL)
        return NULL;

    CLEANUP(arena_free) struct arena scratch = {0};
    struct search search = {.arena = &scratch, .levels = ARENA_ARRAY(&scratch, double, count)};
    struct scale scale = choose_scale(values, count);
    double *all = ARENA_ARRAY(&scratch, double, count);
    double *kept = ARENA_ARRAY(&scratch, double, count);
    size_t *places = ARENA_ARRAY(&scratch, size_t, count), kept_count = 0;

    TRY_ALLOC(search.levels && all && kept && places);
    for (size_t i = 0; i < count; i++)
        all[i] = scaled(&scale, values[i]);

    double noise = first_noise(all, count, kept);
    for (size_t i = 0; i < count; i++)
        if (!is_outlier(all, count, i, noise)) {
            places[kept_count] = i;
            kept[kept_count++] = all[i];
        }
    if (kept_count < 2 * SHORTEST_LEVEL)
        return NULL;
    search.segments = (struct segments){.values = kept, .count = kept_count};
    TRY_ALLOC(segments_find(&scratch, &search.segments, noise, LEAST_NOISE, risk));
    TRY_ALLOC(ramps_replace_stairs(&scratch, &search.segments));
    TRY_ALLOC(find_moves(&search));
    for (size_t i = 0; i < kept_count; i++)
        levels[places[i]] = unscaled(&scale, search.levels[i]);
    VEC_FOREACH (move, &search.moves) {
        struct stats_shift shift = {move->is_gradual, places[move->first], places[move->last],
                                    unscaled(&scale, move->before), unscaled(&scale, move->after)};

        if (fabs(move->after - move->before) >= LEAST_SHIFT && shift.before != shift.after)
            TRY_ALLOC(VEC_PUSH(arena, shifts, shift));
    }
    return NULL;
}
