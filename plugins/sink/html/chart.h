/* What the charts share. They are SVG, in whole units, so that no locale has a say. */
#ifndef SINK_HTML_CHART_H
#define SINK_HTML_CHART_H

#include "common/render/axis.h"
#include "common/render/write.h"

#define CHART_WIDTH 1000
#define CHART_LEFT 90
#define CHART_RIGHT 960
#define CHART_COLOURS 8
#define ROW_LEFT 40
#define ROW_HEIGHT 52

/* Ticks and their lines: of a level axis between two heights, or of an upright one. */
void axis_draw_level(struct buffer *text, const struct axis *axis, int top, int bottom);
/* Only the lines of a level one. */
void axis_draw_rules(struct buffer *text, const struct axis *axis, int top, int bottom);
void axis_draw_upright(struct buffer *text, const struct axis *axis);

/* Opens a figure and its drawing. Both texts are escaped here, like all below. */
void chart_open(struct buffer *text, const char *title, const char *detail, int height);
/* Opens a figure of rows. Their words lie outside the drawings, so that they can wrap. */
void figure_open(struct buffer *text, const char *title, const char *detail);
/* Opens a row and its drawing: end them with </svg></div>. */
void row_open(struct buffer *text, const char *class, const char *name, const char *value);
void row_draw_span(struct buffer *text, const char *class, const struct axis *axis, double low,
                   double high, int height);
void row_draw_mark(struct buffer *text, const struct axis *axis, double value);
/* Draws the rows' axis, and ends the figure. */
void rows_close(struct buffer *text, const struct axis *axis);
/* The anchor is "start", "middle" or "end". */
void chart_label(struct buffer *text, const char *class, const char *anchor, int x, int y,
                 const char *words);
/* What the pointer shows over the open element. Empties the words. */
void chart_tip(struct buffer *text, struct buffer *words);
void add_element(struct buffer *text, const char *tag, const char *class, const char *words);
void add_attribute(struct buffer *text, const char *name, const char *value);
/* A share that the user gave, unrounded: "99.9%". */
void add_percent(struct buffer *text, double share);
/* "1.234 ms" */
void add_quantity(struct buffer *text, double value, const char *unit);

#endif
