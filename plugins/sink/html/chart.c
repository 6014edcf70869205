#include "chart.h"

#include <math.h>
#include <stdlib.h>

#include "common/render/escape.h"

static void draw_tick(struct buffer *text, const struct axis *axis, int tick, const char *anchor,
                      int x, int y)
{
    chart_label(text, "tick", anchor, x, y, axis_tick_label(axis, tick).text);
}

void axis_draw_rules(struct buffer *text, const struct axis *axis, int top, int bottom)
{
    buffer_puts(text, "<path class=\"rule\" d=\"");
    for (int tick = 0; tick <= axis->steps; tick++)
        buffer_printf(text, "M%d %dV%d", axis_tick_place(axis, tick), top, bottom);
    buffer_puts(text, "\"/>");
}

void axis_draw_level(struct buffer *text, const struct axis *axis, int top, int bottom)
{
    axis_draw_rules(text, axis, top, bottom);
    for (int tick = 0; tick <= axis->steps; tick++)
        draw_tick(text, axis, tick, "middle", axis_tick_place(axis, tick), bottom + 30);
}

void axis_draw_upright(struct buffer *text, const struct axis *axis)
{
    for (int tick = 0; tick <= axis->steps; tick++) {
        int y = axis_tick_place(axis, tick);

        buffer_printf(text, "<path class=\"rule\" d=\"M%d %dH%d\"/>", CHART_LEFT, y, CHART_RIGHT);
        draw_tick(text, axis, tick, "end", CHART_LEFT - 12, y + 7);
    }
}

void figure_open(struct buffer *text, const char *title, const char *detail)
{
    buffer_puts(text, "<figure><figcaption>");
    add_element(text, "b", "plain", title);
    buffer_putc(text, ' ');
    add_element(text, "span", "dim", detail);
    buffer_puts(text, "</figcaption>");
}

static void open_drawing(struct buffer *text, const char *name, int height)
{
    buffer_printf(text, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Chart of ",
                  CHART_WIDTH, height);
    escape_xml(text, name);
    buffer_puts(text, "\">");
}

void chart_open(struct buffer *text, const char *title, const char *detail, int height)
{
    figure_open(text, title, detail);
    open_drawing(text, title, height);
}

void row_open(struct buffer *text, const char *class, const char *name, const char *value)
{
    buffer_printf(text, "<div class=\"row %s\">", class);
    add_element(text, "span", "name", name);
    add_element(text, "span", "value", value);
    open_drawing(text, name, ROW_HEIGHT);
}

void row_draw_span(struct buffer *text, const char *class, const struct axis *axis, double low,
                   double high, int height)
{
    if (!isfinite(low) || !isfinite(high))
        return;

    int x = axis_place(axis, low);
    buffer_printf(text, "<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>", class,
                  x, (ROW_HEIGHT - height) / 2, abs(axis_place(axis, high) - x), height);
}

void row_draw_mark(struct buffer *text, const struct axis *axis, double value)
{
    buffer_printf(text, "<path class=\"mark\" d=\"M%d 4V%d\"/>", axis_place(axis, value),
                  ROW_HEIGHT - 4);
}

void rows_close(struct buffer *text, const struct axis *axis)
{
    buffer_printf(text, "<svg viewBox=\"0 0 %d 44\" aria-hidden=\"true\">", CHART_WIDTH);
    axis_draw_level(text, axis, 0, 6);
    buffer_puts(text, "</svg></figure>\n");
}

void chart_label(struct buffer *text, const char *class, const char *anchor, int x, int y,
                 const char *words)
{
    buffer_printf(text, "<text class=\"%s\" text-anchor=\"%s\" x=\"%d\" y=\"%d\">", class, anchor,
                  x, y);
    escape_xml(text, words);
    buffer_puts(text, "</text>");
}

void chart_tip(struct buffer *text, struct buffer *words)
{
    buffer_puts(text, "<title>");
    escape_xml(text, buffer_text(words));
    buffer_puts(text, "</title>");
    text->failed |= words->failed;
    buffer_clear(words);
}

void add_element(struct buffer *text, const char *tag, const char *class, const char *words)
{
    buffer_printf(text, "<%s class=\"%s\">", tag, class);
    escape_xml(text, words);
    buffer_printf(text, "</%s>", tag);
}

void add_attribute(struct buffer *text, const char *name, const char *value)
{
    buffer_printf(text, " %s=\"", name);
    escape_xml(text, value);
    buffer_putc(text, '"');
}

void add_percent(struct buffer *text, double share)
{
    buffer_printf(text, "%.10g%%", 100 * share);
}

void add_quantity(struct buffer *text, double value, const char *unit)
{
    struct human_scale scale = human_scale(value, unit);

    buffer_printf(text, "%s%s%s", human_scaled(value, scale).text, *unit ? " " : "", scale.unit);
}
