/* Each measure against a parameter that the job varied. */
#include <math.h>
#include <stdlib.h>

#include "chart.h"
#include "common/render/escape.h"
#include "common/render/shorten.h"
#include "common/render/utf8.h"
#include "common/results/facts.h"
#include "common/results/figures.h"
#include "sections.h"

#define TOP 20
#define BOTTOM 300
#define HEIGHT 350
#define LEFT (CHART_LEFT + 50)
#define RIGHT (CHART_RIGHT - 40)
#define LETTER_WIDTH 20 /* on a phone, where letters are widest */
#define LONGEST_LABEL 12
#define LOGARITHMIC_FROM 16 /* times the least value */
#define MOST_LINES 6        /* of a chart: there are so many kinds of dashes */
#define MOST_CHARTS 48

/* The parameter on the axis, and the lines: workloads that differ in nothing else. */
struct sweep {
    const char *key;
    struct names values;
    struct names lines;
    double least; /* NaN unless all values are numbers */
    double most;
    bool is_logarithmic;
    size_t charts;
};

struct point {
    const struct figure *figure;
    const char *value;
    size_t line;
    int x;
};

static const char *value_of(const struct perfrig_workload *workload, const char *key)
{
    for (size_t i = 0; i < workload->param_count; i++)
        if (!strcmp(workload->params[i]->key, key))
            return workload->params[i]->value;
    return NULL;
}

static void list_values(struct names *values, const struct perfrig_results *results,
                        const char *key)
{
    for (size_t i = 0; i < results->workload_count; i++)
        if (value_of(results->workloads[i], key))
            names_add(values, value_of(results->workloads[i], key));
}

/* The parameter with the most values; NULL if none has two. */
static const char *choose_key(const struct perfrig_results *results, bool *failed)
{
    const char *best = NULL;
    size_t most = 1;
    LOCAL_NAMES(keys);

    for (size_t w = 0; w < results->workload_count; w++)
        for (size_t i = 0; i < results->workloads[w]->param_count; i++) {
            const char *key = results->workloads[w]->params[i]->key;
            LOCAL_NAMES(values);

            if (names_find(&keys, key) != NO_NAME)
                continue;
            names_add(&keys, key);
            list_values(&values, results, key);
            *failed |= keys.failed || values.failed;
            if (values.count > most) {
                most = values.count;
                best = key;
            }
        }
    return best;
}

static double number_of(const char *value)
{
    char *end;
    double number = strtod(value, &end);

    return end > value && !*end && fabs(number) < 1e300 ? number : NAN;
}

static void find_range(struct sweep *sweep)
{
    bool are_numbers = true;

    sweep->least = sweep->most = NAN;
    for (size_t i = 0; i < sweep->values.count; i++) {
        double number = number_of(names_at(&sweep->values, i));

        are_numbers &= !isnan(number);
        sweep->least = fmin(sweep->least, number);
        sweep->most = fmax(sweep->most, number);
    }
    if (!are_numbers || sweep->least == sweep->most)
        sweep->least = NAN;
    sweep->is_logarithmic = sweep->least > 0 && sweep->most >= LOGARITHMIC_FROM * sweep->least;
}

static int place_of(const struct sweep *sweep, const char *value)
{
    double share = (number_of(value) - sweep->least) / (sweep->most - sweep->least);

    if (isnan(sweep->least))
        share = (double)names_find(&sweep->values, value) / (double)(sweep->values.count - 1);
    else if (sweep->is_logarithmic)
        share =
            (log(number_of(value)) - log(sweep->least)) / (log(sweep->most) - log(sweep->least));
    return LEFT + (int)lround(share * (RIGHT - LEFT));
}

static size_t line_of(struct sweep *sweep, const struct perfrig_workload *workload)
{
    LOCAL_BUFFER(name);

    buffer_puts(&name, workload->name);
    for (size_t i = 0; i < workload->param_count; i++)
        if (strcmp(workload->params[i]->key, sweep->key) != 0)
            buffer_printf(&name, ", %s=%s", workload->params[i]->key, workload->params[i]->value);
    sweep->lines.failed |= name.failed;
    return names_add(&sweep->lines, buffer_text(&name));
}

static int by_place(const void *left, const void *right)
{
    const struct point *a = left, *b = right;

    return a->x != b->x ? a->x - b->x : compare_numbers(a->line, b->line);
}

/* A label that would run into the one before it is left out; the readout has every value. */
static void draw_labels(struct buffer *text, const struct point *points, size_t count)
{
    int taken = -CHART_WIDTH;
    LOCAL_BUFFER(label);

    for (const struct point *point = points; point < points + count; point++) {
        buffer_clear(&label);
        escape_terminal(&label, point->value);
        if (utf8_width(buffer_text(&label), label.length) > LONGEST_LABEL)
            shorten_name(&label, LONGEST_LABEL);

        int half = (int)(label.length + 1) * LETTER_WIDTH / 2;
        if (point->x - half < taken)
            continue;
        chart_label(text, "tick", "middle", point->x, BOTTOM + 36, buffer_text(&label));
        taken = point->x + half;
    }
    text->failed |= label.failed;
}

static void draw_point(struct buffer *text, const struct report *report, const struct axis *level,
                       const struct point *point)
{
    const struct figure *figure = point->figure;
    const struct perfrig_summary *summary = figure->summary;
    LOCAL_BUFFER(tip);

    buffer_printf(text, "<g class=\"c%zu\">", workload_colour(report, figure->workload->label));
    buffer_printf(&tip, "%s: ", figure->workload->label);
    add_quantity(&tip, figure->value, figure->unit);
    if (summary && summary->ci_low < summary->ci_high && isfinite(summary->ci_high)) {
        buffer_printf(text, "<path class=\"line\" d=\"M%d %dV%d\"/>", point->x,
                      axis_place(level, summary->ci_low), axis_place(level, summary->ci_high));
        buffer_puts(&tip, ", 95% interval ");
        add_quantity(&tip, summary->ci_low, figure->unit);
        buffer_puts(&tip, " to ");
        add_quantity(&tip, summary->ci_high, figure->unit);
    }
    buffer_printf(text, "<circle class=\"point\" cx=\"%d\" cy=\"%d\" r=\"8\">", point->x,
                  axis_place(level, figure->value));
    chart_tip(text, &tip);
    buffer_puts(text, "</circle></g>");
}

static void draw_line(struct buffer *text, const struct axis *level, const struct point *points,
                      size_t count, size_t line)
{
    char pen = 'M';

    buffer_printf(text, "<path class=\"line d%zu\" d=\"", line % MOST_LINES);
    for (const struct point *point = points; point < points + count; point++)
        if (point->line == line) {
            buffer_printf(text, "%c%d %d", pen, point->x, axis_place(level, point->figure->value));
            pen = 'L';
        }
    buffer_puts(text, "\"/>");
}

static void draw_key(struct buffer *text, const struct sweep *sweep, size_t first, size_t end)
{
    buffer_puts(text, "<p class=\"hint\">");
    for (size_t line = first; sweep->lines.count > 1 && line < end; line++) {
        buffer_printf(text,
                      "<span class=\"dashes\"><svg viewBox=\"0 0 80 10\" aria-hidden=\"true\">"
                      "<path class=\"line d%zu\" d=\"M0 5H80\"/></svg>",
                      line % MOST_LINES);
        escape_xml(text, names_at(&sweep->lines, line));
        buffer_puts(text, "</span> ");
    }
    buffer_puts(text, "</p>");
}

/* The points are those of MOST_LINES lines from `first`, from left to right. */
static void draw_chart(struct buffer *text, const struct report *report, const struct sweep *sweep,
                       const struct point *points, size_t count)
{
    size_t first = points->line - points->line % MOST_LINES, end = first;
    struct figure least_certain = *points->figure;
    double low = 0, high = 0;
    LOCAL_BUFFER(detail);
    LOCAL_BUFFER(marks);

    for (const struct point *point = points; point < points + count; point++) {
        const struct perfrig_summary *summary = point->figure->summary;

        low = fmin(low, point->figure->value);
        high = fmax(high, point->figure->value);
        if (summary && isfinite(summary->ci_low) && isfinite(summary->ci_high)) {
            low = fmin(low, summary->ci_low);
            high = fmax(high, summary->ci_high);
        }
        figure_take_doubts(&least_certain, point->figure);
        end = point->line < end ? end : point->line + 1;
    }

    struct axis level = axis_over(low, high, least_certain.unit, BOTTOM, TOP);
    add_figure_marks(&marks, &least_certain);
    buffer_printf(&detail, "%s by %s%s%s%s", level.scale.unit, sweep->key,
                  sweep->is_logarithmic ? " (logarithmic)" : "", marks.length ? ", " : "",
                  buffer_text(&marks));
    chart_open(text, least_certain.name, buffer_text(&detail), HEIGHT);
    axis_draw_upright(text, &level);
    draw_labels(text, points, count);
    for (size_t line = first; line < end; line++)
        draw_line(text, &level, points, count, line);
    for (size_t i = 0; i < count; i++)
        draw_point(text, report, &level, &points[i]);
    buffer_puts(text, "</svg>");
    draw_key(text, sweep, first, end);
    buffer_puts(text, "</figure>\n");
    text->failed |= detail.failed || marks.failed;
}

static void draw_measure(struct buffer *text, const struct report *report, struct sweep *sweep,
                         const struct figures *figures, size_t measure)
{
    LOCAL_BUFFER(points);

    for (size_t first = 0; first < sweep->lines.count && sweep->charts <= MOST_CHARTS;
         first += MOST_LINES) {
        buffer_clear(&points);
        FOR_EACH_FIGURE (figure, figures) {
            if (figure->measure != measure || !scope_is_total(figure->scope) ||
                !isfinite(figure->value) || figure_is_quiet(figure))
                continue;

            const char *value = value_of(figure->workload, sweep->key);
            struct point point = {figure, value, line_of(sweep, figure->workload),
                                  place_of(sweep, value)};
            if (point.line >= first && point.line < first + MOST_LINES)
                buffer_append(&points, &point, sizeof(point));
        }

        size_t count = points.length / sizeof(struct point);
        if (!count || sweep->charts++ == MOST_CHARTS)
            continue;
        buffer_puts(text, sweep->charts > 1 ? "" : "<div class=\"charts\">");
        qsort(points.data, count, sizeof(struct point), by_place);
        draw_chart(text, report, sweep, (void *)points.data, count);
    }
    text->failed |= points.failed;
}

void draw_sweeps(struct page *page, const struct report *report)
{
    const struct perfrig_results *results = report->results;
    struct buffer *text = &page->text;
    struct sweep sweep = {.key = choose_key(results, &text->failed)};
    LOCAL_FIGURES(figures);

    if (!sweep.key)
        return;
    list_values(&sweep.values, results, sweep.key);
    find_range(&sweep);
    for (size_t i = 0; i < results->workload_count; i++)
        if (value_of(results->workloads[i], sweep.key)) {
            line_of(&sweep, results->workloads[i]);
            figures_add_summaries(&figures, results->workloads[i]);
        }
    for (size_t i = 0; !sweep.values.failed && i < figures.measures.count; i++)
        draw_measure(text, report, &sweep, &figures, i);
    if (sweep.charts)
        buffer_puts(text, "</div><p class=\"hint\">A dot is a workload's median, and the stroke "
                          "through it the 95% confidence interval.</p>");
    if (sweep.charts > MOST_CHARTS)
        buffer_printf(text, "<p class=\"hint\">Only the first %d charts are drawn.</p>",
                      MOST_CHARTS);
    text->failed |= sweep.values.failed || sweep.lines.failed || figures_failed(&figures);
    names_free(&sweep.values);
    names_free(&sweep.lines);
}
