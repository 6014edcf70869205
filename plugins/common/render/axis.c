#include "common/render/axis.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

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

void axis_keep_whole(struct axis *axis)
{
    if (axis->step >= 1 || axis->scale.divisor != 1)
        return;

    /* A step such as 0.2 is not exact, and must not push an end past a whole number. */
    double parts = round(1 / axis->step), last = ceil((axis->first + axis->steps) / parts);
    axis->first = floor(axis->first / parts);
    axis->steps = last - axis->first;
    axis->step = 1;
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

int axis_tick_place(const struct axis *axis, int tick)
{
    return axis->from + (int)lround((axis->to - axis->from) * tick / axis->steps);
}

struct human axis_tick_label(const struct axis *axis, int tick)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    double size = fmax(fabs(axis->first), fabs(axis->first + axis->steps)) * axis->step;
    double value = (axis->first + tick) * axis->step;
    int thousands = size >= 1e4 && size < 1e21 ? (int)(log10(size) / 3) : 0;
    struct human label = human_number(value / pow(1000, thousands));
    size_t length = strlen(label.text);

    if (strchr(label.text, '.') && !strchr(label.text, 'e')) {
        while (label.text[length - 1] == '0')
            length--;
        length -= label.text[length - 1] == '.';
    }
    snprintf(label.text + length, sizeof(label.text) - length, "%s",
             value ? prefixes[thousands] : "");
    return label;
}
