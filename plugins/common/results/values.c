/* The tables of figures: a list with a row for each value, and a matrix for scopes. */
#include <math.h>

#include "common/results/facts.h"
#include "common/results/matrix.h"
#include "common/results/notes.h"
#include "common/results/overview.h"
#include "common/results/ratios.h"
#include "common/results/tree.h"
#include "lib/human.h"

struct contents {
    bool has_workloads; /* more than one */
    bool has_repeats;
    bool has_ratios;
    bool unfolds;
    struct human (*change)(double ratio);
    const char *baseline; /* of all ratios; NULL if they have several */
    struct summaries *summaries;
};

static struct contents contents_of(const struct perfrig_results *results)
{
    struct contents contents = {.has_workloads = results->workload_count > 1};

    for (size_t w = 0; w < results->workload_count; w++) {
        const struct perfrig_workload *workload = results->workloads[w];

        contents.has_repeats |= workload_repeats(workload) > 1;
        for (size_t i = 0; i < workload->summary_count; i++) {
            const char *baseline = workload->summaries[i]->baseline;

            if (baseline && !contents.has_ratios)
                contents.baseline = baseline;
            else if (baseline && contents.baseline && strcmp(baseline, contents.baseline) != 0)
                contents.baseline = NULL;
            contents.has_ratios |= baseline != NULL;
        }
    }
    return contents;
}

static bool is_region(const struct figure *figure)
{
    return starts_with(figure->scope, "region:");
}

/* A tree has no room for ratios, so beside those its top is listed too. */
static bool is_left_out(const struct figure *figure, const struct contents *contents)
{
    return (figure_is_quiet(figure) && !contents->unfolds &&
            !(figure->metric_flags & PERFRIG_METRIC_FLAGGED)) ||
           (figure_is_in_tree(figure) && !contents->has_ratios);
}

/* A matrix has no room for intervals or ratios. */
static bool is_listed(const struct figure *figure, const struct contents *contents)
{
    return figure->kind != FIGURE_REGION && !is_left_out(figure, contents) &&
           (scope_is_total(figure->scope) || contents->has_workloads || contents->has_ratios ||
            (contents->has_repeats && is_region(figure)));
}

static bool takes_scopes(const struct figure *figure, const void *contents)
{
    return !is_listed(figure, contents) && !is_left_out(figure, contents) && !is_region(figure);
}

static bool takes_regions(const struct figure *figure, const void *contents)
{
    return !is_listed(figure, contents) && !is_left_out(figure, contents) && is_region(figure);
}

static void add_headings(struct grid *grid, const struct contents *contents)
{
    LOCAL_BUFFER(change);

    buffer_printf(&change, "%s%s", contents->baseline ? "vs " : "change",
                  contents->baseline ? contents->baseline : "");
    grid_heading(grid, STYLE_PLAIN, "");
    grid_heading(grid, STYLE_PLAIN, "");
    grid_heading(grid, STYLE_PLAIN, "");
    grid_heading(grid, STYLE_RIGHT, "old");
    grid_heading(grid, STYLE_RIGHT, contents->has_repeats ? "median" : "value");
    grid_heading(grid, STYLE_JOINED, "");
    grid_heading(grid, STYLE_RIGHT, "95% interval");
    grid_heading(grid, STYLE_RIGHT, "range");
    grid_heading(grid, STYLE_RIGHT, buffer_text(&change));
    grid_heading(grid, STYLE_JOINED, "");
    grid_heading(grid, STYLE_PLAIN, "");
    grid_heading(grid, STYLE_PLAIN, "");
    grid_end_row(grid);
    grid->words.failed |= change.failed;
}

static void add_span(struct grid *grid, unsigned style, double low, double high,
                     struct human_scale scale)
{
    if (isfinite(low) && isfinite(high))
        grid_printf(grid, style | STYLE_RIGHT, "%s to %s", human_scaled(low, scale).text,
                    human_scaled(high, scale).text);
    else
        grid_cell(grid, style | STYLE_RIGHT, "");
}

/* Only a change whose interval leaves out "no change" gets a colour. */
static unsigned style_of_change(const struct perfrig_summary *summary)
{
    if (!(summary->ratio_low > 1 || summary->ratio_high < 1))
        return STYLE_PLAIN;
    return (summary->ratio > 1) == (summary->better == PERFRIG_HIGHER_IS_BETTER) ? STYLE_GOOD
                                                                                 : STYLE_BAD;
}

/* NULL where there is none, or where it is of another kind, and so gave no ratio. */
static const struct perfrig_summary *old_of(const struct figure *figure,
                                            const struct contents *contents)
{
    const struct perfrig_summary *summary = figure->summary, *old;

    if (!summary)
        return NULL;
    if (!contents->summaries->results->baseline)
        return summary->baseline ? summaries_find(contents->summaries, summary->baseline,
                                                  summary->name, summary->scope)
                                 : NULL;
    old = summaries_find_old(contents->summaries, figure->workload->label, summary->name,
                             summary->scope);
    return old && (summary->baseline || (old->min == 0 && !strcmp(old->unit, summary->unit)))
               ? old
               : NULL;
}

static bool has_ratio(const struct figure *figure)
{
    return figure->summary && figure->summary->baseline && isfinite(figure->summary->ratio);
}

static const char *objection_to(const struct figure *figure, const struct contents *contents)
{
    return has_ratio(figure) ? ratio_objection(figure, old_of(figure, contents)) : NULL;
}

static bool shows_change(const struct figure *figure, const struct contents *contents)
{
    return has_ratio(figure) && !objection_to(figure, contents);
}

/* Within one job, the baseline has a row of its own. */
static void add_old_value(struct grid *grid, const struct figure *figure,
                          const struct contents *contents)
{
    const struct perfrig_summary *old =
        contents->summaries->results->baseline ? old_of(figure, contents) : NULL;

    if (!old) {
        grid_cell(grid, STYLE_RIGHT, "");
        return;
    }

    struct human_scale scale = human_scale(old->median != 0 ? old->median : old->max, old->unit);
    grid_printf(grid, STYLE_RIGHT, "%s%s%s", human_scaled(old->median, scale).text,
                *scale.unit ? " " : "", scale.unit);
}

static void add_change(struct grid *grid, const struct figure *figure,
                       const struct contents *contents)
{
    const struct perfrig_summary *summary = figure->summary;
    bool is_shown = summary && shows_change(figure, contents);

    grid_cell(grid, STYLE_RIGHT | (is_shown ? style_of_change(summary) : STYLE_PLAIN),
              is_shown ? contents->change(summary->ratio).text : "");
    if (is_shown && summary->ratio_low < summary->ratio_high && isfinite(summary->ratio_high))
        grid_printf(grid, STYLE_JOINED | STYLE_DIM, "(%s to %s)",
                    contents->change(summary->ratio_low).text,
                    contents->change(summary->ratio_high).text);
    else
        grid_cell(grid, STYLE_JOINED, "");
    if (is_shown && !contents->baseline)
        grid_printf(grid, STYLE_DIM, "vs %s", summary->baseline);
    else
        grid_cell(grid, STYLE_DIM, "");
}

static void add_statistics(struct grid *grid, const struct perfrig_summary *summary,
                           struct human_scale scale, const struct contents *contents)
{
    bool varies = summary->min < summary->max;

    add_span(grid, STYLE_PLAIN, varies ? summary->ci_low : NAN, summary->ci_high, scale);
    /* Beside ratios, the range is shown only until there are enough runs for an interval. */
    add_span(grid, STYLE_DIM,
             varies && !(contents->has_ratios && isfinite(summary->ci_low)) ? summary->min : NAN,
             summary->max, scale);
}

/* `before` is the row above it, or NULL. */
static void add_row(struct grid *grid, const struct figure *figure, const struct figure *before,
                    const struct contents *contents)
{
    static const struct perfrig_summary no_statistics;
    bool is_new_scope = !before || before->place != figure->place;
    bool is_new_measure = is_new_scope || strcmp(before->name, figure->name) != 0;
    const struct perfrig_summary *summary = figure->summary ? figure->summary : &no_statistics;
    struct human_scale scale =
        human_scale(figure->value != 0 ? figure->value : summary->max, figure->unit);
    bool is_exact = figure->flags & PERFRIG_COUNT_INTEGER && scale.divisor == 1;
    LOCAL_BUFFER(marks);

    grid_cell(grid, STYLE_PLAIN,
              is_new_scope && !scope_is_total(figure->scope) ? figure->scope : "");
    grid_cell(grid, figure->kind == FIGURE_METRIC ? STYLE_ACCENT : STYLE_PLAIN,
              is_new_measure ? figure->name : "");
    grid_cell(grid, STYLE_PLAIN, contents->has_workloads ? figure->workload->label : "");
    add_old_value(grid, figure, contents);
    grid_cell(grid, STYLE_RIGHT | STYLE_BOLD,
              is_exact ? human_count(figure->integer).text
                       : human_scaled(figure->value, scale).text);
    grid_cell(grid, STYLE_JOINED, scale.unit);
    add_statistics(grid, summary, scale, contents);
    add_change(grid, figure, contents);
    add_figure_marks(&marks, figure);
    if (figure->summary && figure->summary->n < workload_repeats(figure->workload) &&
        !(figure->flags & PERFRIG_COUNT_EXACT))
        buffer_printf(&marks, "%sn = %s", marks.length ? ", " : "",
                      human_count(figure->summary->n).text);
    grid_take(grid, figure->status == PERFRIG_COUNTED ? STYLE_DIM : STYLE_CAUTION, &marks);
    grid_end_row(grid);
}

static void draw_list(struct page *page, const struct figures *figures,
                      const struct contents *contents, bool has_summaries)
{
    const struct figure *before = NULL;
    bool has_estimates = false;
    LOCAL_GRID(grid);
    LOCAL_BUFFER(note);

    if (has_summaries || page->is_markdown)
        add_headings(&grid, contents);
    FOR_EACH_FIGURE (figure, figures) {
        if (!is_listed(figure, contents) || isnan(figure->value))
            continue;
        add_row(&grid, figure, before, contents);
        has_estimates |= shows_change(figure, contents) && !(figure->flags & PERFRIG_COUNT_EXACT) &&
                         figure->summary->ratio_low < figure->summary->ratio_high;
        before = figure;
    }
    page_grid(page, &grid);
    if (!has_estimates)
        return;
    buffer_puts(&note,
                "estimated from all runs, with a 95% interval; not the ratio of the medians");
    page_gap(page);
    page_note(page, STYLE_DIM, "changes:", &note);
}

static void draw_notes(struct page *page, const struct figures *figures,
                       const struct contents *contents)
{
    LOCAL_NOTES(notes);
    LOCAL_NAMES(marked);
    LOCAL_NAMES(shown);
    LOCAL_BUFFER(remark);

    FOR_EACH_FIGURE (figure, figures) {
        if (!isnan(figure->value))
            names_add(&shown, figure->name);
        if (!isnan(figure->value) && is_listed(figure, contents))
            names_add(&marked, figure->name);
    }
    FOR_EACH_FIGURE (figure, figures) {
        struct figure unscaled = *figure;

        if (is_left_out(figure, contents))
            continue;
        if (isnan(figure->value)) {
            notes_add_missing(&notes, figure, names_find(&shown, figure->name) != NO_NAME);
            continue;
        }
        if (figure->status == PERFRIG_SCALED && !is_listed(figure, contents)) {
            buffer_puts(&remark, "~ marks a value that is scaled from part of the time");
            notes_add(&notes, figure->name, &remark);
            unscaled.status = PERFRIG_COUNTED;
        }
        if (names_find(&marked, figure->name) == NO_NAME)
            add_figure_marks(&remark, &unscaled);
        if (remark.length)
            notes_add(&notes, figure->name, &remark);
        buffer_puts(&remark, objection_to(figure, contents) ?: "");
        if (remark.length)
            notes_add(&notes, figure->name, &remark);
    }
    notes.failed |= marked.failed || shown.failed || remark.failed;
    notes_draw(&notes, page);
}

static bool has_same_params(const struct perfrig_workload *a, const struct perfrig_workload *b)
{
    if (a->param_count != b->param_count)
        return false;
    for (size_t i = 0; i < a->param_count; i++)
        if (strcmp(a->params[i]->key, b->params[i]->key) != 0 ||
            strcmp(a->params[i]->value, b->params[i]->value) != 0)
            return false;
    return true;
}

static void add_workload(struct figures *figures, const struct perfrig_workload *workload,
                         bool has_summaries)
{
    figures_add_regions(figures, workload);
    if (has_summaries)
        figures_add_summaries(figures, workload);
    else if (workload->run_count)
        figures_add_run(figures, workload,
                        workload->merged_count ? workload->merged[0] : workload->runs[0]);
}

/* Those with equal parameters are set against each other, so their rows stand together. */
static void add_workloads(struct figures *figures, const struct perfrig_results *results,
                          bool has_summaries)
{
    const struct perfrig_workload *const *workloads = results->workloads;

    for (size_t i = 0; i < results->workload_count; i++) {
        size_t first = 0;

        while (!has_same_params(workloads[first], workloads[i]))
            first++;
        for (size_t k = i; first == i && k < results->workload_count; k++)
            if (has_same_params(workloads[i], workloads[k]))
                add_workload(figures, workloads[k], has_summaries);
    }
}

void overview_figures(struct page *page, const struct perfrig_results *results)
{
    struct contents contents = contents_of(results);
    bool has_summaries = contents.has_workloads || contents.has_repeats || contents.has_ratios;
    struct matrix scopes = {
        .takes = takes_scopes,
        .context = &contents,
        .corner = contents.has_repeats ? "medians" : "",
        .names_workloads = contents.has_workloads,
    };
    struct matrix regions = scopes;
    LOCAL_FIGURES(figures);
    LOCAL_SUMMARIES(summaries, results);

    contents.summaries = &summaries;
    contents.unfolds = page->unfolds;
    contents.change = page->is_html ? human_percent_change : human_change;
    regions.takes = takes_regions;
    regions.corner = "";
    names_add(&figures.scopes, "total");
    add_workloads(&figures, results, has_summaries);
    figures_sort(&figures);
    for (size_t i = 0; i < results->workload_count; i++)
        tree_draw(page, &figures, results, results->workloads[i]);
    matrix_draw(page, &figures, &scopes);
    matrix_draw(page, &figures, &regions);
    draw_list(page, &figures, &contents, has_summaries);
    draw_notes(page, &figures, &contents);
    page->text.failed |= figures_failed(&figures) || summaries.failed;
}
