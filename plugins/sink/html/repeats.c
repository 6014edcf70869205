/* Charts with a row for each workload: how its repeats fell, and how it compares. */
#include <math.h>
#include <stdlib.h>

#include "chart.h"
#include "common/results/facts.h"
#include "common/results/figures.h"
#include "sections.h"

#define ROW_HEIGHT 88
#define ROW_LEFT 40
#define AXIS_HEIGHT 40
#define MOST_DOTS 200

static int row_middle(size_t row)
{
    return (int)row * ROW_HEIGHT + 56;
}

static void draw_span(struct buffer *text, const char *class, const struct axis *axis, double low,
                      double high, int top, int height)
{
    int x = axis_place(axis, low);

    if (isfinite(low) && isfinite(high))
        buffer_printf(text, "<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>",
                      class, x, top, abs(axis_place(axis, high) - x), height);
}

static void draw_mark(struct buffer *text, const struct axis *axis, double value, int y)
{
    buffer_printf(text, "<path class=\"mark\" d=\"M%d %dv44\"/>", axis_place(axis, value), y - 22);
}

static void draw_comparison(struct buffer *text, const struct perfrig_check *check)
{
    double change = 100 * (check->ratio - 1), allowed = 100 * check->tolerance;
    double low = 100 * (check->ci_low - 1), high = 100 * (check->ci_high - 1);
    double least = fmin(fmin(change, 0), fmin(isfinite(low) ? low : 0, -allowed));
    double most = fmax(fmax(change, 0), fmax(isfinite(high) ? high : 0, allowed));
    struct axis axis = axis_over(least, most, "%", ROW_LEFT, CHART_RIGHT);
    int y = row_middle(0);
    LOCAL_BUFFER(words);

    buffer_printf(&words, "%s against %s", check->workload, check->baseline ? check->baseline : "");
    if (!scope_is_total(check->scope))
        buffer_printf(&words, ", %s", check->scope);
    if (check->statistic != PERFRIG_STATISTIC_MEDIAN)
        buffer_printf(&words, ", %s", perfrig_statistic_name(check->statistic));
    buffer_puts(&words, ", change in %");
    chart_open(text, check->measure, buffer_text(&words), ROW_HEIGHT + AXIS_HEIGHT);
    draw_span(text, "allowed", &axis, -allowed, allowed, y - 26, 54);
    axis_draw_level(text, &axis, y - 26, ROW_HEIGHT);
    buffer_printf(text, "<g class=\"%s\">", perfrig_verdict_name(check->verdict));
    draw_span(text, "range strong", &axis, low, high, y - 10, 20);
    draw_mark(text, &axis, change, y);
    buffer_clear(&words);
    buffer_printf(&words, "%s: %s", check->name, perfrig_verdict_name(check->verdict));
    chart_label(text, "name", "start", ROW_LEFT, y - 36, buffer_text(&words));
    chart_label(text, "value", "end", CHART_RIGHT, y - 36, human_change(check->ratio).text);
    buffer_puts(text, "</g></svg></figure>\n");
    text->failed |= words.failed;
}

void draw_comparisons(struct page *page, const struct report *report)
{
    size_t drawn = 0;

    for (size_t i = 0; i < report->results->check_count; i++) {
        const struct perfrig_check *check = report->results->checks[i];

        if (!check->measure || !isfinite(100 * check->ratio))
            continue;
        buffer_puts(&page->text, drawn++ ? "" : "<div class=\"charts\">");
        draw_comparison(&page->text, check);
    }
    if (drawn)
        buffer_puts(&page->text,
                    "</div><p class=\"hint\">The bar is the confidence interval of the "
                    "change. The grey band is the tolerance, drawn to both sides.</p>");
}

static int by_value(const void *left, const void *right)
{
    const struct figure *a = left, *b = right;

    return (a->value > b->value) - (a->value < b->value);
}

static void draw_dots(struct buffer *text, const struct axis *axis, struct figure *runs,
                      size_t count, int y)
{
    size_t shown = count < MOST_DOTS ? count : MOST_DOTS;
    LOCAL_BUFFER(tip);

    qsort(runs, count, sizeof(*runs), by_value);
    for (size_t i = 0; i < shown; i++) {
        const struct figure *run = &runs[shown > 1 ? i * (count - 1) / (shown - 1) : 0];

        if (run->flags & PERFRIG_COUNT_INTEGER)
            buffer_puts(&tip, human_count(run->integer).text);
        else
            buffer_real(&tip, run->value);
        buffer_printf(&tip, "%s%s", *run->unit ? " " : "", run->unit);
        /* Heights are scattered only so that equal values do not hide each other. */
        buffer_printf(text, "<circle cx=\"%d\" cy=\"%d\" r=\"6\">", axis_place(axis, run->value),
                      y + (int)((i * 18 + 14) % 29) - 14);
        chart_tip(text, &tip);
        buffer_puts(text, "</circle>");
    }
}

static const struct perfrig_summary *summary_of(const struct figure *figure, const char *measure)
{
    for (size_t i = 0; i < figure->workload->summary_count; i++) {
        const struct perfrig_summary *summary = figure->workload->summaries[i];

        if (!strcmp(summary->name, measure) && scope_is_total(summary->scope) && summary->n)
            return summary;
    }
    return NULL;
}

static void draw_row(struct buffer *text, const struct axis *axis, const char *measure,
                     struct figure *runs, size_t count, int y)
{
    const struct perfrig_summary *summary = summary_of(runs, measure);
    LOCAL_BUFFER(words);

    chart_label(text, "name", "start", ROW_LEFT, y - 32, runs->workload->label);
    if (summary)
        draw_span(text, "range", axis, summary->ci_low, summary->ci_high, y - 22, 44);
    draw_dots(text, axis, runs, count, y);
    if (summary) {
        draw_mark(text, axis, summary->median, y);
        buffer_puts(&words, "median ");
        add_quantity(&words, summary->median, summary->unit);
        buffer_puts(&words, ", ");
    }
    if (count > MOST_DOTS)
        buffer_printf(&words, "%d evenly ranked of ", MOST_DOTS);
    buffer_printf(&words, "%s run%s", human_count(count).text, count == 1 ? "" : "s");
    chart_label(text, "value", "end", CHART_RIGHT, y - 32, buffer_text(&words));
    text->failed |= words.failed;
}

static size_t colour_of(const struct perfrig_results *results, const struct figure *figure)
{
    size_t index = 0;

    while (results->workloads[index] != figure->workload)
        index++;
    return index % CHART_COLOURS;
}

/* The figures are those of one measure, workload by workload. */
static void draw_measure(struct buffer *text, const struct perfrig_results *results,
                         const char *measure, struct figure *runs, size_t count)
{
    double low = runs->value, high = low;
    struct figure least_certain = *runs;
    size_t rows = 1;
    LOCAL_BUFFER(detail);
    LOCAL_BUFFER(marks);

    for (size_t i = 1; i < count; i++) {
        low = fmin(low, runs[i].value);
        high = fmax(high, runs[i].value);
        least_certain.share = fmin(least_certain.share, runs[i].share);
        if (runs[i].status > least_certain.status)
            least_certain.status = runs[i].status;
        rows += runs[i].workload != runs[i - 1].workload;
    }

    struct axis axis = axis_over(low, high, runs->unit, ROW_LEFT, CHART_RIGHT);
    add_figure_marks(&marks, &least_certain);
    buffer_printf(&detail, "%s%s%s", axis.scale.unit, *runs->unit && marks.length ? ", " : "",
                  buffer_text(&marks));
    chart_open(text, runs->name, buffer_text(&detail), (int)rows * ROW_HEIGHT + AXIS_HEIGHT);
    axis_draw_level(text, &axis, row_middle(0) - 24, (int)rows * ROW_HEIGHT);
    for (size_t start = 0, end = 0, row = 0; start < count; start = end) {
        while (end < count && runs[end].workload == runs[start].workload)
            end++;
        buffer_printf(text, "<g class=\"c%zu\">", colour_of(results, &runs[start]));
        draw_row(text, &axis, measure, runs + start, end - start, row_middle(row++));
        buffer_puts(text, "</g>");
    }
    buffer_puts(text, "</svg></figure>\n");
    text->failed |= detail.failed || marks.failed;
}

static void add_repeats(struct figures *figures, const struct perfrig_workload *workload)
{
    const struct perfrig_run *const *runs =
        workload->merged_count ? workload->merged : workload->runs;
    size_t count = workload->merged_count ? workload->merged_count : workload->run_count;

    for (size_t i = 0; workload_repeats(workload) > 1 && i < count; i++)
        if (!run_went_wrong(runs[i]))
            figures_add_run(figures, workload, runs[i]);
}

void draw_repeats(struct page *page, const struct report *report)
{
    const struct perfrig_results *results = report->results;
    size_t drawn = 0;
    LOCAL_FIGURES(figures);
    LOCAL_BUFFER(values);

    for (size_t i = 0; i < results->workload_count; i++)
        add_repeats(&figures, results->workloads[i]);
    for (size_t measure = 0; measure < figures.measures.count; measure++) {
        buffer_clear(&values);
        FOR_EACH_FIGURE (figure, &figures)
            if (figure->measure == measure && scope_is_total(figure->scope) &&
                !isnan(figure->value))
                buffer_append(&values, figure, sizeof(*figure));
        if (!values.length)
            continue;
        buffer_puts(&page->text, drawn++ ? "" : "<div class=\"charts\">");
        draw_measure(&page->text, results, names_at(&figures.measures, measure),
                     (void *)values.data, values.length / sizeof(struct figure));
    }
    if (drawn)
        buffer_puts(&page->text,
                    "</div><p class=\"hint\">A dot is a run. The line is the median, and "
                    "the band its 95% confidence interval. Axes need not start at 0.</p>");
    page->text.failed |= figures_failed(&figures) || values.failed;
}
