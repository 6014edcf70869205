#include "common/results/causes.h"

#include <math.h>

#include "lib/human.h"

void add_signed_amount(struct buffer *text, double amount, double size, const char *unit)
{
    struct human_scale scale = human_scale(size, unit);

    buffer_printf(text, "%s%s%s%s", amount > 0 ? "+" : "", human_scaled(amount, scale).text,
                  *scale.unit ? " " : "", scale.unit);
}

void causes_add_headings(struct grid *grid, const char *first)
{
    grid_heading(grid, STYLE_RIGHT, first);
    grid_heading(grid, STYLE_PLAIN, "99% interval");
    grid_heading(grid, STYLE_RIGHT, "before");
    grid_heading(grid, STYLE_PLAIN, "function");
    grid_heading(grid, STYLE_PLAIN, "library");
    grid_heading(grid, STYLE_PLAIN, "mostly in");
    grid_end_row(grid);
}

void causes_add_row(struct grid *grid, const struct perfrig_cause *cause)
{
    struct human_scale scale = human_scale(cause->delta, cause->unit);
    struct human_scale old_scale = human_scale(cause->before, cause->unit);
    LOCAL_BUFFER(cell);

    add_signed_amount(&cell, cause->delta, cause->delta, cause->unit);
    grid_take(grid, STYLE_RIGHT | (cause->delta > 0 ? STYLE_BAD : STYLE_GOOD), &cell);
    if (cause->ci_low != cause->ci_high)
        buffer_printf(&cell, "%s%s to %s%s", cause->ci_low > 0 ? "+" : "",
                      human_scaled(cause->ci_low, scale).text, cause->ci_high > 0 ? "+" : "",
                      human_scaled(cause->ci_high, scale).text);
    grid_take(grid, STYLE_DIM, &cell);
    if (cause->flags & PERFRIG_CAUSE_NEW)
        buffer_puts(&cell, "new");
    else
        buffer_printf(&cell, "%s%s%s%s", human_scaled(cause->before, old_scale).text,
                      *old_scale.unit ? " " : "", old_scale.unit,
                      cause->flags & PERFRIG_CAUSE_GONE ? ", gone" : "");
    grid_take(grid, STYLE_RIGHT, &cell);
    grid_cell(grid, STYLE_SHRINK | STYLE_CODE, cause->symbol);
    grid_cell(grid, STYLE_SHRINK | STYLE_DIM, cause->library);
    grid_cell(grid, STYLE_SHRINK | STYLE_DIM, cause->callee ?: "");
    grid_end_row(grid);
}

void causes_draw(struct page *page, const struct perfrig_results *results,
                 const struct perfrig_check *check)
{
    LOCAL_BUFFER(note);
    LOCAL_GRID(grid);

    if (!check->cause_count && !check->causes_note)
        return;
    buffer_puts(&note, check->name);
    if (results->workload_count > 1)
        buffer_printf(&note, " for %s", check->workload);
    if (!check->causes_event)
        buffer_printf(&note, ": %s", check->causes_note ?: "");
    else if (!check->cause_count)
        buffer_printf(&note, ": no function's %s grew beyond noise", check->causes_event);
    else if (isfinite(check->causes_share))
        buffer_printf(&note, ": %s %.0f%% of the change in %s",
                      check->cause_count > 1 ? "these explain" : "this explains",
                      100 * check->causes_share, check->causes_event);
    else
        buffer_printf(&note, ": by %s, whose whole change is within noise", check->causes_event);
    if (check->causes_event && check->causes_note)
        buffer_printf(&note, " (%s)", check->causes_note);
    page_gap(page);
    page_note(page, STYLE_BOLD, check->cause_count ? "causes of" : "no causes of", &note);

    causes_add_headings(&grid, "change a run");
    for (size_t i = 0; i < check->cause_count; i++)
        causes_add_row(&grid, check->causes[i]);
    page_grid(page, &grid);
}
