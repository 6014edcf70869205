/* A trend as one JSON document. */
#ifndef TREND_JSON_H
#define TREND_JSON_H

#include "lib/trend.h"

void draw_json(const struct trend *trend, const struct perfrig_output_info *output,
               struct buffer *text);

#endif
