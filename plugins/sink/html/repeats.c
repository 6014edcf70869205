/* Charts with a row for each workload: how its repeats fell. */
#include <math.h>
#include <stdlib.h>

#include "chart.h"
#include "common/results/facts.h"
#include "common/results/figures.h"
#include "common/results/pairing.h"
#include "sections.h"

#define MOST_DOTS 200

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

static const struct perfrig_summary *summary_of(const struct perfrig_workload *workload,
                                                const char *measure)
{
    for (size_t i = 0; i < workload->summary_count; i++) {
        const struct perfrig_summary *summary = workload->summaries[i];

        if (!strcmp(summary->name, measure) && scope_is_total(summary->scope) && summary->n)
            return summary;
    }
    return NULL;
}

static bool is_old(const struct perfrig_results *results, const struct perfrig_workload *workload)
{
    for (size_t i = 0; results->baseline && i < results->baseline->workload_count; i++)
        if (results->baseline->workloads[i] == workload)
            return true;
    return false;
}

static void draw_row(struct buffer *text, const struct report *report, const struct axis *axis,
                     const char *measure, struct figure *runs, size_t count)
{
    const struct perfrig_summary *summary = summary_of(runs->workload, measure);
    const char colour[] = {'c', (char)('0' + workload_colour(report, runs->workload->label)), 0};
    bool is_before = is_old(report->results, runs->workload);
    LOCAL_BUFFER(name);
    LOCAL_BUFFER(words);

    buffer_printf(&name, "%s%s", runs->workload->label, is_before ? ", old" : "");
    if (summary) {
        buffer_puts(&words, "median ");
        add_quantity(&words, summary->median, summary->unit);
        buffer_puts(&words, ", ");
    }
    if (count > MOST_DOTS)
        buffer_printf(&words, "%d evenly ranked of ", MOST_DOTS);
    buffer_printf(&words, "%s run%s", human_count(count).text, count == 1 ? "" : "s");
    row_open(text, is_before ? "old" : colour, buffer_text(&name), buffer_text(&words));
    axis_draw_rules(text, axis, 0, ROW_HEIGHT);
    if (summary)
        row_draw_span(text, "range", axis, summary->ci_low, summary->ci_high, 44);
    draw_dots(text, axis, runs, count, ROW_HEIGHT / 2);
    if (summary)
        row_draw_mark(text, axis, summary->median);
    buffer_puts(text, "</svg></div>");
    text->failed |= name.failed || words.failed;
}

/* The figures are those of one measure, workload by workload. */
static void draw_measure(struct buffer *text, const struct report *report, const char *measure,
                         struct figure *runs, size_t count)
{
    double low = runs->value, high = low;
    struct figure least_certain = *runs;
    bool is_whole = true;
    LOCAL_BUFFER(detail);
    LOCAL_BUFFER(marks);

    for (size_t i = 0; i < count; i++) {
        is_whole &= (runs[i].flags & PERFRIG_COUNT_INTEGER) != 0;
        low = fmin(low, runs[i].value);
        high = fmax(high, runs[i].value);
        figure_take_doubts(&least_certain, &runs[i]);
    }

    struct axis axis = axis_over(low, high, runs->unit, ROW_LEFT, CHART_RIGHT);
    if (is_whole)
        axis_keep_whole(&axis);
    add_figure_marks(&marks, &least_certain);
    buffer_printf(&detail, "%s%s%s", axis.scale.unit, *runs->unit && marks.length ? ", " : "",
                  buffer_text(&marks));
    figure_open(text, runs->name, buffer_text(&detail));
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && runs[end].workload == runs[start].workload)
            end++;
        draw_row(text, report, &axis, measure, runs + start, end - start);
    }
    rows_close(text, &axis);
    text->failed |= detail.failed || marks.failed;
}

static void add_repeats(struct figures *figures, const struct perfrig_workload *workload)
{
    const struct perfrig_run *const *runs =
        workload->merged_count ? workload->merged : workload->runs;
    size_t count = workload->merged_count ? workload->merged_count : workload->run_count;

    for (size_t i = 0; i < count; i++)
        if (!run_went_wrong(runs[i]))
            figures_add_run(figures, workload, runs[i]);
}

/* Each workload comes after its old self. Gives the workload that each figure is to be set beside.
 */
static void gather(struct figures *figures, struct buffer *owners,
                   const struct perfrig_results *results)
{
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];
        const struct perfrig_workload *old =
            results->baseline ? baseline_of(results, workload, NULL) : NULL;

        if (workload_repeats(workload) < 2 && !(old && workload_repeats(old) > 1))
            continue;
        if (old)
            add_repeats(figures, old);
        add_repeats(figures, workload);
        for (size_t k = owners->length / sizeof(workload);
             k < figures->list.length / sizeof(struct figure); k++)
            buffer_append(owners, &workload, sizeof(workload));
    }
}

static bool is_drawn(const struct perfrig_results *results, const struct figure *figure,
                     const struct perfrig_workload *owner, const char *measure)
{
    return scope_is_total(figure->scope) && !isnan(figure->value) &&
           (figure->workload == owner ||
            old_summary_of(results, owner, summary_of(owner, measure)));
}

void draw_repeats(struct page *page, const struct report *report)
{
    const struct perfrig_results *results = report->results;
    size_t drawn = 0;
    LOCAL_FIGURES(figures);
    LOCAL_BUFFER(values);
    LOCAL_BUFFER(owners);

    gather(&figures, &owners, results);
    for (size_t measure = 0; measure < figures.measures.count && !owners.failed; measure++) {
        const struct perfrig_workload *const *owner = (const void *)owners.data;
        const char *name = names_at(&figures.measures, measure);

        buffer_clear(&values);
        FOR_EACH_FIGURE (figure, &figures)
            if (figure->measure == measure && is_drawn(results, figure, owner[figure->order], name))
                buffer_append(&values, figure, sizeof(*figure));
        if (!values.length)
            continue;
        buffer_puts(&page->text, drawn++ ? "" : "<div class=\"charts\">");
        draw_measure(&page->text, report, name, (void *)values.data,
                     values.length / sizeof(struct figure));
    }
    if (drawn)
        buffer_puts(&page->text,
                    "</div><p class=\"hint\">A dot is a run. The line is the median, and "
                    "the band its 95% confidence interval. Axes need not start at 0.</p>");
    page->text.failed |= figures_failed(&figures) || values.failed || owners.failed;
}
