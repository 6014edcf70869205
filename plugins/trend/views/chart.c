#include "chart.h"

#include <math.h>

#include "common/render/escape.h"
#include "tables.h"

enum {
    WIDTH = 1000,
    HEIGHT = 380,
    LEFT = 150,
    RIGHT = WIDTH - 20,
    TOP = 44,
    BOTTOM = HEIGHT - 40,
    LABEL_WIDTH = 90,
    MOST_SWITCHES = 20, /* machines that take turns would fill the chart with lines */
};

#define LEAST_RANGE 0.05 /* as a share of the values, so that a flat series looks flat */

struct chart {
    struct buffer *text;
    struct buffer words;
    const struct trend_series *series;
    size_t last_index;
    double low, high;
};

static int x_of(const struct chart *chart, const struct trend_point *point)
{
    return LEFT + (int)(point->result->index * (RIGHT - LEFT) / MAX(chart->last_index, (size_t)1));
}

static int y_of(const struct chart *chart, double value)
{
    double share = (value - chart->low) / (chart->high - chart->low);

    return BOTTOM - (int)lround(fmin(fmax(share, 0), 1) * (BOTTOM - TOP));
}

/* Adds the words as text, empties them, and goes on with the markup. */
static void put_words(struct chart *chart, const char *markup)
{
    escape_xml(chart->text, buffer_text(&chart->words));
    chart->text->failed |= chart->words.failed;
    buffer_clear(&chart->words);
    buffer_puts(chart->text, markup);
}

static void choose_range(struct chart *chart)
{
    VEC_FOREACH (point, &chart->series->points) {
        chart->low = fmin(chart->low, point->value);
        chart->high = fmax(chart->high, point->value);
    }

    double least = chart->high == 0 && chart->low == 0 ? 1 : fabs(chart->high) * LEAST_RANGE;
    double lack = fmax(least - (chart->high - chart->low), 0);
    double below = chart->low >= 0 ? fmin(lack / 2, chart->low) : lack / 2;

    chart->low -= below;
    chart->high += lack - below;
}

static void draw_axes(struct chart *chart)
{
    const struct trend_point *points = chart->series->points.items;
    const char *unit = points->unit;

    VEC_FOREACH (point, &chart->series->points)
        unit = strcmp(point->unit, points->unit) ? "" : unit;
    for (int i = 0; i <= 2; i++) {
        double value = chart->low / 2 * (2 - i) + chart->high / 2 * i;
        int y = y_of(chart, value);

        buffer_printf(chart->text,
                      "<path class=\"grid\" d=\"M%d %dH%d\"/>"
                      "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">",
                      LEFT, y, RIGHT, LEFT - 12, y + 7);
        add_quantity(&chart->words, value, unit);
        put_words(chart, "</text>\n");
    }
    buffer_printf(chart->text,
                  "<text x=\"%d\" y=\"%d\">#0</text>"
                  "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">#%zu</text>\n",
                  LEFT, HEIGHT - 10, RIGHT, HEIGHT - 10, chart->last_index);
}

static bool is_switch(const struct chart *chart, const struct trend_point *point)
{
    return starts_method(chart->series, point) ||
           (point > chart->series->points.items &&
            point->result->machine != point[-1].result->machine);
}

static void draw_values(struct chart *chart)
{
    bool is_joined = false;

    buffer_puts(chart->text, "<path class=\"dots\" d=\"");
    VEC_FOREACH (point, &chart->series->points)
        buffer_printf(chart->text, "M%d %dh0", x_of(chart, point), y_of(chart, point->value));
    buffer_puts(chart->text, "\"/>\n<path class=\"level\" d=\"");
    VEC_FOREACH (point, &chart->series->points) {
        is_joined &= !is_switch(chart, point);
        if (isnan(point->level))
            continue;
        buffer_printf(chart->text, "%c%d %d", is_joined ? 'L' : 'M', x_of(chart, point),
                      y_of(chart, point->level));
        is_joined = true;
    }
    buffer_puts(chart->text, "\"/>\n");
}

static void draw_switches(struct chart *chart)
{
    size_t count = 0;

    VEC_FOREACH (point, &chart->series->points) {
        if (!is_switch(chart, point) || count++ >= MOST_SWITCHES)
            continue;
        buffer_printf(chart->text, "<path class=\"switch\" d=\"M%d %dV%d\"><title>",
                      x_of(chart, point), TOP, BOTTOM);
        buffer_printf(&chart->words, "another %s from ",
                      starts_method(chart->series, point) ? "method" : "machine");
        add_result_name(&chart->words, point->result);
        put_words(chart, "</title></path>\n");
    }
}

static void draw_marks(struct chart *chart)
{
    int free_from = 0;

    VEC_FOREACH (change, &chart->series->changes) {
        int end = x_of(chart, change->to);
        int start = change->is_creep ? x_of(chart, change->from) : end - 3;
        int middle = MIN((start + end) / 2, WIDTH - LABEL_WIDTH / 2);

        buffer_printf(chart->text, "<g class=\"%s\"><title>",
                      change_is_worse(chart->series, change) ? "bad" : "good");
        add_change_size(&chart->words, change);
        buffer_puts(&chart->words, change->is_creep ? " creep up to " : " step at ");
        add_result_name(&chart->words, change->to->result);
        put_words(chart, "</title>");
        buffer_printf(chart->text,
                      "<rect class=\"change %s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>",
                      change->is_creep ? "creep" : "step", start, TOP, end - start, BOTTOM - TOP);
        if (middle >= free_from) {
            buffer_printf(chart->text,
                          "<text class=\"change\" x=\"%d\" y=\"%d\" text-anchor=\"middle\">",
                          middle, TOP - 12);
            add_change_size(&chart->words, change);
            put_words(chart, "</text>");
            free_from = middle + LABEL_WIDTH;
        }
        buffer_puts(chart->text, "</g>\n");
    }
}

void draw_chart(struct buffer *text, const struct trend *trend, const struct trend_series *series)
{
    struct chart chart = {text, {0}, series, trend->results.count - 1, INFINITY, -INFINITY};

    choose_range(&chart);
    buffer_puts(text, "<figure><figcaption>");
    buffer_printf(&chart.words, "%s: ", series->workload);
    add_series_name(&chart.words, series);
    put_words(&chart, "</figcaption>");
    buffer_printf(text, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"", WIDTH, HEIGHT);
    add_series_name(&chart.words, series);
    put_words(&chart, " of each result\">\n");
    draw_axes(&chart);
    draw_values(&chart);
    draw_switches(&chart);
    draw_marks(&chart);
    buffer_puts(text, "</svg></figure>\n");
    buffer_free(&chart.words);
}
