#include "chart.h"

#include <math.h>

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

void axis_draw_level(struct buffer *text, const struct axis *axis, int top, int bottom)
{
    for (int tick = 0; tick <= axis->steps; tick++) {
        int x = tick_place(axis, tick);

        buffer_printf(text, "<path class=\"rule\" d=\"M%d %dV%d\"/>", x, top, bottom);
        draw_tick(text, axis, tick, "middle", x, bottom + 28);
    }
}

void axis_draw_upright(struct buffer *text, const struct axis *axis)
{
    for (int tick = 0; tick <= axis->steps; tick++) {
        int y = tick_place(axis, tick);

        buffer_printf(text, "<path class=\"rule\" d=\"M%d %dH%d\"/>", CHART_LEFT, y, CHART_RIGHT);
        draw_tick(text, axis, tick, "end", CHART_LEFT - 12, y + 7);
    }
}

void chart_open(struct buffer *text, const char *title, const char *detail, int height)
{
    buffer_puts(text, "<figure><figcaption>");
    add_element(text, "b", "plain", title);
    buffer_putc(text, ' ');
    add_element(text, "span", "dim", detail);
    buffer_printf(text, "</figcaption><svg viewBox=\"0 0 %d %d\">", CHART_WIDTH, height);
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

void add_quantity(struct buffer *text, double value, const char *unit)
{
    struct human_scale scale = human_scale(value, unit);

    buffer_printf(text, "%s%s%s", human_scaled(value, scale).text, *unit ? " " : "", scale.unit);
}
