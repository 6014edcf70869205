/* The scale of a chart. */
#ifndef COMMON_RENDER_AXIS_H
#define COMMON_RENDER_AXIS_H

#include "lib/human.h"

/* Maps values to a stretch of the chart. Its ends and ticks are round numbers. */
struct axis {
    struct human_scale scale;
    double first; /* in steps */
    double step;  /* in the scale's unit */
    double steps;
    int from;
    int to;
};

struct axis axis_over(double low, double high, const char *unit, int from, int to);
/* Where things are counted, there is no tick between two whole numbers. */
void axis_keep_whole(struct axis *axis);
/* Makes it end at that value, rather than at the next tick. */
void axis_end_at(struct axis *axis, double value);
int axis_place(const struct axis *axis, double value);
/* Ticks are numbered from 0 to `steps`. */
int axis_tick_place(const struct axis *axis, int tick);
/* "2.5" or "40k", in the scale's unit. */
struct human axis_tick_label(const struct axis *axis, int tick);

#endif
