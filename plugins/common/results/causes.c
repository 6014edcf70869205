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

/* The largest in either direction. Gives the sum of those. */
static double draw_table(struct page *page, const cause_list *causes, const char *heading,
                         size_t most)
{
    size_t rises = 0, falls = 0;
    double sum = 0;
    LOCAL_GRID(grid);
    LOCAL_BUFFER(note);

    while (rises + falls < MIN(causes->count, most ?: SIZE_MAX)) {
        double top = causes->items[rises].delta;
        double bottom = causes->items[causes->count - 1 - falls].delta;

        ++*(top > -bottom ? &rises : &falls);
    }
    causes_add_headings(&grid, heading);
    for (size_t i = 0; i < causes->count; i++)
        if (i < rises || i >= causes->count - falls) {
            causes_add_row(&grid, &causes->items[i]);
            sum += causes->items[i].delta;
        }
    page_grid(page, &grid);
    if (rises + falls < causes->count) {
        buffer_printf(&note, "%zu smaller changes; the option `rows` shows more",
                      causes->count - rises - falls);
        page_note(page, STYLE_DIM, "not shown:", &note);
    }
    return sum;
}

static void draw_changes(struct page *page, const struct changes *changes, size_t most)
{
    const struct perfrig_cause *whole = &changes->whole;
    double size = fmax(fabs(whole->ci_low), fabs(whole->ci_high));
    LOCAL_BUFFER(note);

    add_signed_amount(&note, whole->delta, size, whole->unit);
    if (whole->before > 0)
        buffer_printf(&note, " (%s)", human_change(1 + whole->delta / whole->before).text);
    if (whole->ci_low != whole->ci_high) {
        buffer_puts(&note, ", between ");
        add_signed_amount(&note, whole->ci_low, size, whole->unit);
        buffer_puts(&note, " and ");
        add_signed_amount(&note, whole->ci_high, size, whole->unit);
    }
    page_note(page, STYLE_BOLD, "a whole run:", &note);

    double share = changes_share(changes, draw_table(page, &changes->own, "self", most));
    if (!changes->own.count)
        buffer_puts(&note, "no function's own cost changed beyond noise");
    else if (isnan(share))
        buffer_puts(&note, "the whole change is within noise");
    else
        buffer_printf(&note, "%.0f%% of the whole change", 100 * share);
    page_note(page, STYLE_DIM, "explained:", &note);
    if (changes->own.count && changes->charges_callers) {
        buffer_puts(&note, "includes what a function spends in the C library and the kernel, "
                           "unless the option `system` is self");
        page_note(page, STYLE_DIM, "self:", &note);
    }
    VEC_FOREACH (nameless, &changes->nameless) {
        nameless_describe(nameless, &note);
        page_note(page, STYLE_CAUTION, "missing names:", &note);
    }
    if (changes->lacks_callers) {
        buffer_puts(&note, "stacks may end in the code that has no names");
        page_note(page, STYLE_CAUTION, "no totals:", &note);
    }
    draw_table(page, &changes->totals, "total", most);
}

void pair_add_events(const struct compared_pair *pair, const char *wanted, struct names *events)
{
    for (size_t i = 0; i < pair->new.run_count; i++)
        for (size_t k = 0; k < pair->new.runs[i]->profile_count; k++)
            if (!wanted || !strcmp(wanted, pair->new.runs[i]->profiles[k]->event))
                names_add(events, pair->new.runs[i]->profiles[k]->event);
}

enum pair_outcome pair_draw(struct page *page, const struct compared_pair *pair, const char *event)
{
    CLEANUP(changes_free) struct changes changes = {.keeps_in_place = pair->keeps_in_place};
    bool has_runs = changes_add_runs(&changes, SIDE_OLD, &pair->old, event) &&
                    changes_add_runs(&changes, SIDE_NEW, &pair->new, event);
    const char *obstacle = has_runs ? changes_obstacle(&changes) : NULL;
    LOCAL_BUFFER(title);
    LOCAL_BUFFER(detail);

    if (!has_runs || (!obstacle && !changes_find(&changes))) {
        page->text.failed = true;
        return PAIR_NOT_COMPARED;
    }
    if (obstacle)
        buffer_printf(&detail, "not compared: %s", obstacle);
    else
        changes_add_basis(&changes, &detail);
    buffer_printf(&title, "%s against %s, %s", pair->new.label, pair->old_name, event);
    page->text.failed |= title.failed;
    page_title(page, buffer_text(&title), &detail);
    if (obstacle)
        return PAIR_NOT_COMPARED;
    draw_changes(page, &changes, pair->most_rows);
    return changes.nameless.count ? PAIR_LACKS_NAMES : PAIR_COMPARED;
}
