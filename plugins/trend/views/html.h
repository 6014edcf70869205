/* A trend as one HTML document. */
#ifndef TREND_HTML_H
#define TREND_HTML_H

#include "lib/trend.h"

void draw_html(const struct trend *trend, const struct perfrig_output_info *output,
               struct buffer *text);

#endif
