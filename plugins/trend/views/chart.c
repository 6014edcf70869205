#include "chart.h"

#include <math.h>
#include <stdio.h>

#include "common/render/axis.h"
#include "common/render/escape.h"
#include "common/render/shorten.h"
#include "common/render/utf8.h"
#include "tables.h"

enum {
    WIDTH = 1000,
    HEIGHT = 420,
    RIGHT = WIDTH - 40,
    TOP = 84,
    BOTTOM = HEIGHT - 46,
    LINE = 36,
    LETTER = 21, /* the room for one, at the size that it has on a phone */
    LONGEST_NAME = 22,
    MOST_SWITCHES = 20, /* machines that take turns would fill the chart with lines */
};

#define LEAST_RANGE 0.05 /* as a share of the values, so that a flat series looks flat */

struct chart {
    struct buffer *text;
    struct buffer words;
    const struct trend_series *series;
    const char *unit; /* "" if the points have several */
    struct axis values;
    struct axis results;
};

static int x_of(const struct chart *chart, const struct trend_point *point)
{
    return axis_place(&chart->results, (double)point->result->index);
}

static int y_of(const struct chart *chart, double value)
{
    return axis_place(&chart->values, value);
}

/* Adds the words as text, empties them, and goes on with the markup. */
static void put_words(struct chart *chart, const char *markup)
{
    escape_xml(chart->text, buffer_text(&chart->words));
    chart->text->failed |= chart->words.failed;
    buffer_clear(&chart->words);
    buffer_puts(chart->text, markup);
}

static void choose_values(struct chart *chart)
{
    double low = INFINITY, high = -INFINITY;
    bool is_whole = true;

    chart->unit = chart->series->points.items->unit;
    VEC_FOREACH (point, &chart->series->points) {
        low = fmin(low, point->value);
        high = fmax(high, point->value);
        /* The median of an even number of counts may end in a half. */
        is_whole &= 2 * point->value == floor(2 * point->value);
        chart->unit = strcmp(point->unit, chart->unit) ? "" : chart->unit;
    }

    double lack = fmax(fabs(high) * LEAST_RANGE - (high - low), 0);
    double below = low >= 0 ? fmin(lack / 2, low) : lack / 2;

    chart->values = axis_over(low - below, high + lack - below, chart->unit, BOTTOM, TOP);
    if (is_whole)
        axis_keep_whole(&chart->values);
}

/* The plot starts where the longest label of a value ends. */
static void choose_results(struct chart *chart, size_t last_index)
{
    size_t longest = 4;

    for (int tick = 0; tick <= chart->values.steps; tick++)
        longest = MAX(longest, strlen(axis_tick_label(&chart->values, tick).text));
    chart->results = axis_over(0, (double)last_index, "", (int)longest * LETTER + 16, RIGHT);
    axis_keep_whole(&chart->results);
    axis_end_at(&chart->results, (double)last_index);
}

static void draw_axes(struct chart *chart)
{
    int left = chart->results.from;

    for (int tick = 0; tick <= chart->values.steps; tick++) {
        int y = axis_tick_place(&chart->values, tick);

        buffer_printf(chart->text,
                      "<path class=\"grid\" d=\"M%d %dH%d\"/>"
                      "<text class=\"tick\" x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n",
                      left, y, RIGHT, left - 16, y + 8, axis_tick_label(&chart->values, tick).text);
    }
    for (int tick = 0; tick <= chart->results.steps; tick++) {
        int x = axis_tick_place(&chart->results, tick);
        char label[24];
        int half = snprintf(label, sizeof(label), "#%.0f", tick * chart->results.step) * LETTER / 2;

        buffer_printf(chart->text,
                      "<path class=\"grid\" d=\"M%d %dv10\"/>"
                      "<text class=\"tick\" x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
                      x, BOTTOM, MIN(x, WIDTH - half), HEIGHT - 6, label);
    }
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

static void draw_label(struct chart *chart, const char *class, int x, int y)
{
    buffer_printf(chart->text, "<text class=\"%s\" x=\"%d\" y=\"%d\" text-anchor=\"middle\">",
                  class, x, y);
    put_words(chart, "</text>");
}

/* Its size, above the name of its result. Left out where the label before it takes the room. */
static void label_change(struct chart *chart, const struct trend_change *change, int x,
                         int *free_from)
{
    LOCAL_BUFFER(name);

    add_result_name(&name, change->to->result);
    buffer_puts(&chart->words, change->is_creep ? "to " : "");
    escape_terminal(&chart->words, buffer_text(&name));
    if (utf8_width(buffer_text(&chart->words), chart->words.length) > LONGEST_NAME)
        shorten_text(&chart->words, LONGEST_NAME);
    chart->text->failed |= name.failed || chart->words.failed;

    int half = (int)MAX(utf8_width(buffer_text(&chart->words), chart->words.length), (size_t)7) *
               LETTER / 2;
    x = MIN(MAX(x, half), WIDTH - half);
    if (x - half < *free_from) {
        buffer_clear(&chart->words);
        return;
    }
    *free_from = x + half;
    draw_label(chart, "at", x, TOP - 18);
    add_change_size(&chart->words, change);
    draw_label(chart, "change", x, TOP - 18 - LINE);
}

static void draw_marks(struct chart *chart)
{
    int free_from = 0;

    VEC_FOREACH (change, &chart->series->changes) {
        int end = x_of(chart, change->to);
        int start = change->is_creep ? x_of(chart, change->from) : end - 3;

        buffer_printf(chart->text, "<g class=\"%s\"><title>",
                      change_is_worse(chart->series, change) ? "bad" : "good");
        add_change_size(&chart->words, change);
        buffer_puts(&chart->words, change->is_creep ? " creep up to " : " step at ");
        add_result_name(&chart->words, change->to->result);
        put_words(chart, "</title>");
        buffer_printf(chart->text,
                      "<rect class=\"change %s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>",
                      change->is_creep ? "creep" : "step", start, TOP, end - start, BOTTOM - TOP);
        label_change(chart, change, (start + end) / 2, &free_from);
        buffer_puts(chart->text, "</g>\n");
    }
}

void draw_chart(struct buffer *text, const struct trend *trend, const struct trend_series *series)
{
    struct chart chart = {.text = text, .series = series};

    choose_values(&chart);
    choose_results(&chart, trend->results.count - 1);
    buffer_puts(text, "<figure><figcaption>");
    buffer_printf(&chart.words, "%s: ", series->workload);
    add_series_name(&chart.words, series);
    put_words(&chart, " <span class=\"dim\">");
    buffer_puts(&chart.words, chart.values.scale.unit);
    put_words(&chart, "</span></figcaption>");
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
