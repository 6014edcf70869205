#include "stats/segments.h"

#include <math.h>

#define SHORTEST_SLOPE 8
#define MOST_PASSES 8
#define MOST_CORRELATION 0.9
#define LOOK_BACK 256 /* candidates that one segment may span, which keeps the time linear */

struct running_sums segments_sum(const struct segments *segments, size_t start, size_t end)
{
    const struct running_sums *a = &segments->sums[start], *b = &segments->sums[end];

    return (struct running_sums){b->plain - a->plain, b->squares - a->squares,
                                 b->moments - a->moments};
}

static double centre(const struct segment *segment)
{
    return (double)(segment->start + segment->end - 1) / 2;
}

/* The sum of the squared distances of so many positions from their centre. */
static double spread(double length)
{
    return length * (length * length - 1) / 12;
}

double segment_level(const struct segment *segment, double at)
{
    return segment->mean + segment->slope * (at - centre(segment));
}

double segment_doubt(const struct segment *segment, double at)
{
    double length = (double)(segment->end - segment->start), away = at - centre(segment);

    return 1 / length + (segment->is_sloped ? away * away / spread(length) : 0);
}

struct segment segments_fit_flat(const struct segments *segments, size_t start, size_t end)
{
    struct running_sums sums = segments_sum(segments, start, end);
    double mean = sums.plain / (double)(end - start);

    return (struct segment){start, end, .mean = mean, .misfit = sums.squares - mean * sums.plain};
}

static struct segment fit(const struct segments *segments, size_t start, size_t end)
{
    struct segment segment = segments_fit_flat(segments, start, end);
    struct running_sums sums = segments_sum(segments, start, end);

    if (end - start < SHORTEST_SLOPE)
        return segment;

    double moment = sums.moments - centre(&segment) * sums.plain;
    double slope = moment / spread((double)(end - start));
    if (slope * moment > segments->penalty) {
        segment.is_sloped = true;
        segment.slope = slope;
        segment.misfit -= slope * moment;
    }
    return segment;
}

static double cost(const struct segments *segments, size_t start, size_t end)
{
    struct segment segment = fit(segments, start, end);

    return segment.misfit + segments->penalty * (segment.is_sloped ? 2 : 1);
}

/* The square of the normal deviate that the best of all places to cut passes with that chance. */
static double squared_limit(size_t count, double risk)
{
    double tries = 2 * pow(log((double)count), 2), low = 0, high = 10;

    for (int i = 0; i < 30; i++) {
        double middle = (low + high) / 2;

        *(erfc(middle / M_SQRT2) * tries > risk ? &low : &high) = middle;
    }
    return high * high;
}

/* Marks the best cut of each of many overlapping windows, so that no change hides another. */
static void mark_candidates(const struct segments *segments, double least_gain, bool *is_candidate)
{
    for (size_t half = 2; half < 2 * segments->count; half *= 2)
        for (size_t start = 0; start + 1 < segments->count; start += half) {
            size_t end = MIN(start + 2 * half, segments->count), best = 0;
            double least = segments_fit_flat(segments, start, end).misfit - least_gain;

            for (size_t cut = start + 1; cut < end; cut++) {
                double misfit = segments_fit_flat(segments, start, cut).misfit +
                                segments_fit_flat(segments, cut, end).misfit;

                if (misfit < least) {
                    least = misfit;
                    best = cut;
                }
            }
            is_candidate[best] = true;
        }
    is_candidate[0] = is_candidate[segments->count] = true;
}

struct cut {
    size_t at;
    double cost;          /* the least, of all that lies before it */
    struct cut *previous; /* on the way to that cost */
};

static void choose_cuts(const struct segments *segments, struct cut *cuts, size_t count)
{
    for (struct cut *cut = cuts + 1; cut < cuts + count; cut++) {
        cut->previous = cuts;
        cut->cost = cost(segments, 0, cut->at);
        for (struct cut *from = cut - MIN(cut - cuts, (ptrdiff_t)LOOK_BACK); from < cut; from++) {
            double total = from->cost + cost(segments, from->at, cut->at);

            if (total < cut->cost) {
                cut->cost = total;
                cut->previous = from;
            }
        }
    }
}

static double likelihood(const struct segments *segments, size_t start, size_t cut, size_t end,
                         double least_cost)
{
    double excess = cost(segments, start, cut) + cost(segments, cut, end) - least_cost;

    return exp(-excess / (2 * segments->variance));
}

/* The median of the places by their likelihood, which strays far less often than the likeliest. */
static size_t best_cut(const struct segments *segments, size_t start, size_t end)
{
    double least = INFINITY, whole = 0, so_far = 0;
    size_t cut;

    for (cut = start + 1; cut < end; cut++)
        least = fmin(least, cost(segments, start, cut) + cost(segments, cut, end));
    for (cut = start + 1; cut < end; cut++)
        whole += likelihood(segments, start, cut, end, least);
    for (cut = start + 1; cut + 1 < end; cut++)
        if ((so_far += likelihood(segments, start, cut, end, least)) >= whole / 2)
            break;
    return cut;
}

/* A candidate may be a little off, so each cut moves to the best place between its neighbours. */
static void list_segments(struct segments *segments, const struct cut *last)
{
    size_t count = 0, end = segments->count;

    for (const struct cut *cut = last; cut->previous; cut = cut->previous)
        count++;
    segments->list.count = count;
    for (const struct cut *cut = last->previous; cut; cut = cut->previous) {
        size_t start = cut->previous ? best_cut(segments, cut->previous->at, end) : 0;

        segments->list.items[--count] = fit(segments, start, end);
        end = start;
    }
}

/*
 * A machine that is slow for one result tends to be slow for the next, so that a mean of several is
 * less certain than their scatter says. With few values the scatter is uncertain too, as in
 * Student's t.
 */
static void weigh_noise(struct segments *segments, double least_noise, double limit)
{
    double squares = 0, products = 0, freedom = (double)segments->count;

    VEC_FOREACH (segment, &segments->list) {
        double before = 0;

        freedom -= 1 + segment->is_sloped;
        for (size_t i = segment->start; i < segment->end; i++) {
            double residual = segments->values[i] - segment_level(segment, (double)i);

            squares += residual * residual;
            products += residual * before;
            before = residual;
        }
    }

    double correlation = squares > 0 ? fmin(fmax(products / squares, 0), MOST_CORRELATION) : 0;
    freedom = fmax(freedom, 2);
    segments->variance =
        fmax(squares / freedom * (1 + correlation) / (1 - correlation), least_noise * least_noise);
    freedom = fmax(freedom * (1 - correlation), 2);
    segments->penalty = segments->variance * freedom * expm1(limit / (freedom - 0.5));
}

bool segments_find(struct arena *arena, struct segments *segments, double noise, double least_noise,
                   double risk)
{
    size_t count = segments->count, cut_count = 0;
    bool *is_candidate = ARENA_ARRAY(arena, bool, count + 1);
    struct cut *cuts = ARENA_ARRAY(arena, struct cut, count + 1);
    struct running_sums *sums = ARENA_ARRAY(arena, struct running_sums, count + 1);
    double limit = squared_limit(count, risk);

    segments->list.items = ARENA_ARRAY(arena, struct segment, count);
    if (!is_candidate || !cuts || !sums || !segments->list.items)
        return false;
    for (size_t i = 0; i < count; i++) {
        double value = segments->values[i];

        sums[i + 1] = (struct running_sums){sums[i].plain + value, sums[i].squares + value * value,
                                            sums[i].moments + value * (double)i};
    }
    segments->sums = sums;
    segments->variance = noise * noise;
    segments->penalty = limit * segments->variance;
    mark_candidates(segments, segments->penalty / 2, is_candidate);
    for (size_t i = 0; i <= count; i++)
        if (is_candidate[i])
            cuts[cut_count++].at = i;

    /* The segments tell the noise, and the noise tells which segments are worth their penalty. */
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        double penalty = segments->penalty;

        choose_cuts(segments, cuts, cut_count);
        list_segments(segments, &cuts[cut_count - 1]);
        weigh_noise(segments, least_noise, limit);
        if (fabs(segments->penalty - penalty) < penalty / 100)
            break;
    }
    return true;
}
