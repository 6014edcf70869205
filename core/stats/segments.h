/* Cuts a series into flat and sloped segments, by least squares with a penalty for each term. */
#ifndef CORE_STATS_SEGMENTS_H
#define CORE_STATS_SEGMENTS_H

#include "lib/vec.h"

struct segment {
    size_t start;
    size_t end; /* past its last value */
    bool is_sloped;
    bool is_joined; /* it starts at the level at which the one before ends */
    double mean;
    double slope;
    double misfit; /* the sum of squared residuals */
};

typedef VEC(struct segment) segment_list;

struct segments {
    const double *values;
    size_t count; /* at least 6 */

    struct running_sums *sums; /* of all the values before each position */
    double variance;           /* of the noise, enlarged where neighbours are alike */
    double penalty;            /* by how much a cut or a slope must lower the misfit */
    segment_list list;
};

/* Given the first two members. `noise` is a first guess of its deviation. False without memory. */
bool segments_find(struct arena *arena, struct segments *segments, double noise, double least_noise,
                   double risk);
double segment_level(const struct segment *segment, double at);
/* The variance of that level, in variances of the noise. */
double segment_doubt(const struct segment *segment, double at);

/* Over some of the values. */
struct running_sums {
    double plain;
    double squares;
    double moments; /* each value times its position */
};

struct running_sums segments_sum(const struct segments *segments, size_t start, size_t end);
struct segment segments_fit_flat(const struct segments *segments, size_t start, size_t end);

#endif
