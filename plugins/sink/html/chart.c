#include "chart.h"

#include <math.h>
#include <stdlib.h>

#include "common/render/escape.h"

#define MOST_STEPS 5
/* Of the values' size. Less would make noise look large, and give ticks that read alike. */
#define NARROWEST_RANGE 0.01

struct axis axis_over(double low, double high, const char *unit, int from, int to)
{
    double size = fmax(fabs(low), fabs(high));
    struct axis axis = {.scale = human_scale(size, unit), .from = from, .to = to};

    if (size < 1e-300) {
        low = 0;
        high = 1;
    } else if (high - low < size * NARROWEST_RANGE) {
        low -= size * NARROWEST_RANGE / 2;
        high += size * NARROWEST_RANGE / 2;
    }
    low /= axis.scale.divisor;
    high /= axis.scale.divisor;

    double least = high / MOST_STEPS - low / MOST_STEPS, power = pow(10, floor(log10(least)));
    axis.step = power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    axis.first = floor(low / axis.step);
    axis.steps = fmin(fmax(ceil(high / axis.step) - axis.first, 1), MOST_STEPS + 2);
    return axis;
}

void axis_end_at(struct axis *axis, double value)
{
    axis->steps = fmax(value / axis->scale.divisor / axis->step - axis->first, 1);
}

int axis_place(const struct axis *axis, double value)
{
    double share = (value / axis->scale.divisor / axis->step - axis->first) / axis->steps;

    return axis->from + (int)lround(fmin(fmax(share, 0), 1) * (axis->to - axis->from));
}

static void draw_tick(struct buffer *text, const struct axis *axis, int tick, const char *anchor,
                      int x, int y)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    double size = fmax(fabs(axis->first), fabs(axis->first + axis->steps)) * axis->step;
    double value = (axis->first + tick) * axis->step;
    int thousands = size >= 1e4 && size < 1e21 ? (int)(log10(size) / 3) : 0;
    struct human number = human_number(value / pow(1000, thousands));
    size_t length = strlen(number.text);

    if (strchr(number.text, '.') && !strchr(number.text, 'e')) {
        while (number.text[length - 1] == '0')
            length--;
        length -= number.text[length - 1] == '.';
    }
    buffer_printf(text, "<text class=\"tick\" text-anchor=\"%s\" x=\"%d\" y=\"%d\">%.*s%s</text>",
                  anchor, x, y, (int)length, number.text, value ? prefixes[thousands] : "");
}

static int tick_place(const struct axis *axis, int tick)
{
    return axis->from + (int)lround((axis->to - axis->from) * tick / axis->steps);
}

void axis_draw_rules(struct buffer *text, const struct axis *axis, int top, int bottom)
{
    buffer_puts(text, "<path class=\"rule\" d=\"");
    for (int tick = 0; tick <= axis->steps; tick++)
        buffer_printf(text, "M%d %dV%d", tick_place(axis, tick), top, bottom);
    buffer_puts(text, "\"/>");
}

void axis_draw_level(struct buffer *text, const struct axis *axis, int top, int bottom)
{
    axis_draw_rules(text, axis, top, bottom);
    for (int tick = 0; tick <= axis->steps; tick++)
        draw_tick(text, axis, tick, "middle", tick_place(axis, tick), bottom + 30);
}

void axis_draw_upright(struct buffer *text, const struct axis *axis)
{
    for (int tick = 0; tick <= axis->steps; tick++) {
        int y = tick_place(axis, tick);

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
