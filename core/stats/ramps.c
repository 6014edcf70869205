#include "stats/ramps.h"

#include <math.h>

#define SHORTEST_RAMP ((size_t)10)
#define MOST_REPLACED ((size_t)6)
#define RAMP_MARGIN 8 /* in variances, by which a ramp must fit better than one step */

/* Flat from `start` to `first`, straight from there to `last`, and then flat until `end`. */
struct ramp {
    size_t start, first, last, end;
    double before;
    double rise;
    double misfit;
};

/* A regression on x, which is 0 up to `first`, and 1 from `last` on. */
static struct ramp fit(const struct segments *segments, struct ramp ramp)
{
    ramp.misfit = INFINITY;
    if (ramp.first < ramp.start || ramp.last >= ramp.end || ramp.first >= ramp.last ||
        ramp.last - ramp.first < SHORTEST_RAMP)
        return ramp;

    struct segment flat = segments_fit_flat(segments, ramp.start, ramp.end);
    struct running_sums rising = segments_sum(segments, ramp.first, ramp.last);
    double length = (double)(ramp.end - ramp.start), width = (double)(ramp.last - ramp.first);
    double x = (width - 1) / 2 + (double)(ramp.end - ramp.last);
    double xx = (width - 1) * (2 * width - 1) / (6 * width) + (double)(ramp.end - ramp.last);
    double xy = (rising.moments - (double)ramp.first * rising.plain) / width +
                segments_sum(segments, ramp.last, ramp.end).plain - x * flat.mean;

    ramp.rise = xy / (xx - x * x / length);
    ramp.before = flat.mean - ramp.rise * x / length;
    ramp.misfit = flat.misfit - ramp.rise * xy;
    return ramp;
}

/* Starts from the whole span, and moves the ramp's ends by ever smaller strides. */
static struct ramp best_ramp(const struct segments *segments, size_t start, size_t end)
{
    struct ramp best =
        fit(segments, (struct ramp){.start = start, .first = start, .last = end - 1, .end = end});

    for (size_t stride = (end - start) / 4; stride;) {
        struct ramp from = best;

        for (size_t way = 0; way < 9; way++) {
            struct ramp tried = from;

            tried.first += way % 3 * stride - stride;
            tried.last += way / 3 * stride - stride;
            tried = fit(segments, tried);
            if (tried.misfit < best.misfit)
                best = tried;
        }
        if (best.first == from.first && best.last == from.last)
            stride /= 2;
    }
    return best;
}

/* How many of the segments a ramp had best replace; 0 for none. */
static size_t choose_ramp(const struct segments *segments, const struct segment *stairs,
                          size_t count, struct ramp *chosen)
{
    double cost = -segments->penalty, most_saved = 0;
    size_t replaced = 0;

    for (size_t i = 0; i < count; i++) {
        cost += stairs[i].misfit + segments->penalty * (stairs[i].is_sloped ? 2 : 1);

        struct ramp ramp = best_ramp(segments, stairs->start, stairs[i].end);
        double saved = cost - (ramp.misfit + segments->penalty + RAMP_MARGIN * segments->variance);
        if (saved > most_saved) {
            most_saved = saved;
            replaced = i + 1;
            *chosen = ramp;
        }
    }
    return replaced;
}

bool ramps_replace_stairs(struct arena *arena, struct segments *segments)
{
    struct segment *rest = segments->list.items, *end = rest + segments->list.count;
    segment_list list = {0};

    while (rest < end) {
        struct ramp ramp = {0};
        size_t replaced =
            choose_ramp(segments, rest, MIN((size_t)(end - rest), MOST_REPLACED), &ramp);

        if (!replaced) {
            if (!VEC_PUSH(arena, &list, *rest))
                return false;
            rest++;
            continue;
        }

        bool has_lead = ramp.first > ramp.start;
        struct segment lead = {ramp.start, ramp.first, .is_joined = rest->is_joined,
                               .mean = ramp.before};
        struct segment slope = {ramp.first,
                                ramp.last + 1,
                                .is_sloped = true,
                                .is_joined = has_lead || rest->is_joined,
                                .mean = ramp.before + ramp.rise / 2,
                                .slope = ramp.rise / (double)(ramp.last - ramp.first)};

        if ((has_lead && !VEC_PUSH(arena, &list, lead)) || !VEC_PUSH(arena, &list, slope))
            return false;
        rest += replaced;
        /* The flat after it may lead to the next ramp. */
        if (slope.end < ramp.end) {
            *--rest = segments_fit_flat(segments, slope.end, ramp.end);
            rest->is_joined = true;
        }
    }
    segments->list = list;
    return true;
}
