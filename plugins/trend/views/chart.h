/* One series as an SVG figure. */
#ifndef TREND_CHART_H
#define TREND_CHART_H

#include "lib/trend.h"

void draw_chart(struct buffer *text, const struct trend *trend, const struct trend_series *series);

#endif
