#include "tables.h"

#include <math.h>
#include <time.h>

#include "common/render/utf8.h"
#include "common/results/facts.h"
#include "lib/clock.h"
#include "lib/human.h"

#define SPARKLINE_WIDTH ((size_t)24)
#define LEAST_SPARKLINE_RANGE 0.1 /* as a share of the values, so that a flat series looks flat */
#define METHODS_SHOWN 3

void add_series_name(struct buffer *text, const struct trend_series *series)
{
    buffer_puts(text, series->measure);
    if (!scope_is_total(series->scope))
        buffer_printf(text, " in %s", series->scope);
    if (series->status != PERFRIG_COUNTED)
        buffer_printf(text, " (%s)", perfrig_count_status_name(series->status));
}

void add_result_name(struct buffer *text, const struct trend_result *result)
{
    buffer_printf(text, "#%zu", result->index);
    VEC_FOREACH (tag, &result->tags)
        buffer_printf(text, " %s=%s", tag->key, tag->value);
    if (!result->tags.count)
        buffer_printf(text, " %s", basename(result->path));
}

void add_quantity(struct buffer *text, double value, const char *unit)
{
    struct human_scale scale = human_scale(fabs(value), unit);

    buffer_printf(text, "%s%s%s", human_scaled(value, scale).text, *scale.unit ? " " : "",
                  scale.unit);
}

void add_change_size(struct buffer *text, const struct trend_change *change)
{
    if (isnan(change->ratio))
        buffer_puts(text, change->after > change->before ? "up" : "down");
    else
        buffer_puts(text, human_change(change->ratio).text);
}

bool change_is_worse(const struct trend_series *series, const struct trend_change *change)
{
    return (change->after > change->before) == (series->better == PERFRIG_LOWER_IS_BETTER);
}

bool starts_method(const struct trend_series *series, const struct trend_point *point)
{
    return point > series->points.items && strcmp(point->method, point[-1].method) != 0;
}

static void add_day(struct buffer *text, const char *lead, const struct trend_result *result)
{
    time_t seconds = (time_t)(result->origin.start_unix_ns / NS_PER_S);
    struct tm day;

    if (seconds && gmtime_r(&seconds, &day))
        buffer_printf(text, "%s%d-%02d-%02d", lead, day.tm_year + 1900, day.tm_mon + 1,
                      day.tm_mday);
}

void draw_heading(struct page *page, const struct trend *trend)
{
    size_t count = trend->results.count;
    LOCAL_BUFFER(detail);

    buffer_printf(&detail, "%s result%s", human_count(count).text, count == 1 ? "" : "s");
    add_day(&detail, ", ", trend->results.items[0]);
    add_day(&detail, " to ", trend->results.items[count - 1]);
    page_title(page, "Trend", &detail);
}

static bool has_several_workloads(const struct trend *trend)
{
    return trend->series.items[0]->workload !=
           trend->series.items[trend->series.count - 1]->workload;
}

static void add_headings(struct grid *grid, const char *const *headings)
{
    for (; *headings; headings++)
        grid_heading(grid, **headings == '>' ? STYLE_RIGHT : 0, *headings + (**headings == '>'));
    grid_end_row(grid);
}

static void add_name_cells(struct grid *grid, const struct trend *trend,
                           const struct trend_series *series)
{
    LOCAL_BUFFER(text);

    grid_cell(grid, STYLE_SHRINK, has_several_workloads(trend) ? series->workload : "");
    add_series_name(&text, series);
    grid_take(grid, STYLE_PLAIN, &text);
}

static void add_change_row(struct grid *grid, const struct trend *trend,
                           const struct trend_series *series, const struct trend_change *change)
{
    const struct trend_result *from = change->from->result, *to = change->to->result;
    bool is_worse = change_is_worse(series, change);
    LOCAL_BUFFER(text);

    add_name_cells(grid, trend, series);
    grid_cell(grid, STYLE_PLAIN, change->is_creep ? "creep" : "step");
    add_change_size(&text, change);
    buffer_puts(&text, is_worse ? " worse" : " better");
    grid_take(grid, is_worse ? STYLE_BAD : STYLE_GOOD, &text);
    add_quantity(&text, change->before, change->to->unit);
    grid_take(grid, STYLE_RIGHT, &text);
    add_quantity(&text, change->after, change->to->unit);
    grid_take(grid, STYLE_RIGHT, &text);
    if (trend->machines.count > 1)
        buffer_printf(&text, "%zu", to->machine->number);
    grid_take(grid, STYLE_RIGHT, &text);
    if (change->is_creep || from->index + 1 < to->index) {
        add_result_name(&text, from);
        buffer_puts(&text, " to ");
    }
    add_result_name(&text, to);
    grid_take(grid, STYLE_SHRINK, &text);
    grid_end_row(grid);
}

void draw_changes(struct page *page, const struct trend *trend)
{
    bool is_searched = false;
    LOCAL_GRID(grid);
    LOCAL_BUFFER(note);

    add_headings(&grid, (const char *[]){"workload", "measure", "change", "size", ">before",
                                         ">after", ">machine", "at", NULL});
    VEC_FOREACH (series, &trend->series) {
        VEC_FOREACH (change, &(*series)->changes)
            add_change_row(&grid, trend, *series, change);
        VEC_FOREACH (point, &(*series)->points)
            is_searched |= !isnan(point->level);
    }
    page_grid(page, &grid);
    if (grid.row_count)
        return;
    buffer_puts(&note, is_searched ? "No step or creep stands out from the noise."
                                   : "Finding a change takes six results from one machine.");
    page_gap(page);
    page_note(page, is_searched ? STYLE_GOOD : STYLE_CAUTION,
              is_searched ? "Steady." : "Too few results.", &note);
}

/* Each character is the mean of some points. */
static void add_sparkline(struct buffer *text, const struct trend_series *series)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = series->points.count, width = MIN(count, SPARKLINE_WIDTH);
    double means[SPARKLINE_WIDTH] = {0}, least = INFINITY, most = -INFINITY;

    for (size_t i = 0; i < width; i++) {
        size_t start = i * count / width, end = (i + 1) * count / width;

        for (size_t k = start; k < end; k++)
            means[i] += series->points.items[k].value / (double)(end - start);
        least = fmin(least, means[i]);
        most = fmax(most, means[i]);
    }

    double range = fmax(most - least, fabs(most) * LEAST_SPARKLINE_RANGE);
    for (size_t i = 0; i < width; i++)
        buffer_puts(text, blocks[(size_t)fmin(fmax((means[i] - least) / range * 8, 0), 7)]);
}

void draw_measures(struct page *page, const struct trend *trend)
{
    LOCAL_GRID(grid);
    LOCAL_BUFFER(text);

    add_headings(&grid, (const char *[]){"workload", "measure", ">results", ">first", ">latest",
                                         "history", NULL});
    VEC_FOREACH (each, &trend->series) {
        const struct trend_series *series = *each;
        const struct trend_point *first = series->points.items;
        const struct trend_point *latest = first + series->points.count - 1;

        add_name_cells(&grid, trend, series);
        grid_cell(&grid, STYLE_RIGHT, human_count(series->points.count).text);
        add_quantity(&text, first->value, first->unit);
        grid_take(&grid, STYLE_RIGHT, &text);
        add_quantity(&text, latest->value, latest->unit);
        grid_take(&grid, STYLE_RIGHT, &text);
        if (!page->is_html && utf8_is_available())
            add_sparkline(&text, series);
        grid_take(&grid, STYLE_ACCENT | STYLE_SHRINK, &text);
        grid_end_row(&grid);
    }
    page_grid(page, &grid);
}

static void draw_machines(struct page *page, const struct trend *trend)
{
    LOCAL_GRID(grid);
    LOCAL_BUFFER(text);

    buffer_puts(&text, "Values from different machines are not compared.");
    page_gap(page);
    page_note(page, STYLE_CAUTION, "The machine changed.", &text);
    add_headings(&grid, (const char *[]){">machine", ">results", "from", "to", "host", "kernel",
                                         ">CPUs", "CPU", NULL});
    VEC_FOREACH (each, &trend->machines) {
        const struct trend_machine *machine = *each;

        grid_printf(&grid, STYLE_RIGHT, "%zu", machine->number);
        grid_cell(&grid, STYLE_RIGHT, human_count(machine->result_count).text);
        add_result_name(&text, trend->results.items[machine->first]);
        grid_take(&grid, STYLE_SHRINK, &text);
        grid_printf(&grid, STYLE_PLAIN, "#%zu", machine->last);
        grid_cell(&grid, STYLE_SHRINK, machine->origin.hostname);
        grid_cell(&grid, STYLE_SHRINK, machine->origin.kernel);
        grid_cell(&grid, STYLE_RIGHT,
                  machine->origin.cpu_count ? human_count(machine->origin.cpu_count).text : "");
        grid_cell(&grid, STYLE_SHRINK,
                  *machine->origin.cpu ? machine->origin.cpu : machine->origin.arch);
        grid_end_row(&grid);
    }
    page_grid(page, &grid);
}

void draw_conditions(struct page *page, const struct trend *trend)
{
    bool is_first = true;
    LOCAL_BUFFER(note);

    if (trend->machines.count > 1)
        draw_machines(page, trend);
    VEC_FOREACH (series, &trend->series) {
        size_t count = 0;

        if (has_several_workloads(trend))
            buffer_printf(&note, "%s: ", (*series)->workload);
        add_series_name(&note, *series);
        buffer_printf(&note, " was '%s'", (*series)->points.items[0].method);
        VEC_FOREACH (point, &(*series)->points)
            if (starts_method(*series, point) && count++ < METHODS_SHOWN)
                buffer_printf(&note, ", and from #%zu '%s'", point->result->index, point->method);
        buffer_printf(&note, "%s. These are not compared.",
                      count > METHODS_SHOWN ? ", and so on" : "");
        if (count && is_first)
            page_gap(page);
        if (count)
            page_note(page, STYLE_CAUTION, "The method changed.", &note);
        is_first &= !count;
        buffer_clear(&note);
    }
}

void draw_skipped(struct page *page, const struct trend *trend)
{
    LOCAL_BUFFER(note);

    if (trend->skipped.count)
        page_gap(page);
    VEC_FOREACH (skipped, &trend->skipped) {
        buffer_printf(&note, "%s: %s", skipped->path, skipped->reason);
        page_note(page, STYLE_CAUTION, "Skipped", &note);
    }
}
