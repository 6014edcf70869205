/* A slope that starts or ends within a series pays for two cuts, and so comes out as stairs. */
#ifndef CORE_STATS_RAMPS_H
#define CORE_STATS_RAMPS_H

#include "stats/segments.h"

/* Puts a slope between two flats in place of segments that fit no better. False without memory. */
bool ramps_replace_stairs(struct arena *arena, struct segments *segments);

#endif
