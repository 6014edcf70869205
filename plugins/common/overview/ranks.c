/* How the ranks and hosts of merged results differ. */
#include <math.h>

#include "common/human.h"
#include "common/overview/overview.h"

static void add_value(struct grid *grid, double value, const char *unit)
{
    struct human_scale scale = human_scale(value, unit);

    if (isfinite(value))
        grid_printf(grid, STYLE_RIGHT, "%s%s%s", human_scaled(value, scale).text,
                    *scale.unit ? " " : "", scale.unit);
    else
        grid_cell(grid, STYLE_RIGHT, "");
}

static void add_extreme(struct grid *grid, const struct perfrig_spread *spread, double value,
                        const char *at)
{
    add_value(grid, value, spread->unit);
    if (spread->min < spread->max)
        grid_printf(grid, STYLE_JOINED | STYLE_DIM, "(%s %s)", spread->over, at);
    else
        grid_cell(grid, STYLE_JOINED, "");
}

static void draw_spreads(struct page *page, const struct perfrig_workload *workload,
                         const char *over, bool names_workload)
{
    LOCAL_GRID(grid);
    LOCAL_TEXT(corner);

    text_printf(&corner, "%s%sby %s", names_workload ? workload->label : "",
                names_workload ? ", " : "", over);
    grid_heading(&grid, STYLE_PLAIN, text_string(&corner));
    grid_heading(&grid, STYLE_RIGHT, "sum");
    grid_heading(&grid, STYLE_RIGHT, "least");
    grid_heading(&grid, STYLE_JOINED, "");
    grid_heading(&grid, STYLE_RIGHT, "most");
    grid_heading(&grid, STYLE_JOINED, "");
    grid_heading(&grid, STYLE_RIGHT, "imbalance");
    grid_end_row(&grid);
    for (size_t i = 0; i < workload->spread_count; i++) {
        const struct perfrig_spread *spread = workload->spreads[i];

        if (strcmp(spread->over, over) != 0 || spread->n < 2)
            continue;
        grid_cell(&grid, STYLE_PLAIN, spread->name);
        add_value(&grid, spread->sum, spread->unit);
        add_extreme(&grid, spread, spread->min, spread->min_at);
        add_extreme(&grid, spread, spread->max, spread->max_at);
        grid_cell(&grid, STYLE_RIGHT, human_share(spread->imbalance).text);
        grid_end_row(&grid);
    }
    page->text.failed |= corner.failed;
    page_grid(page, &grid);
}

static void draw_slowest(struct page *page, const struct perfrig_workload *workload)
{
    LOCAL_TEXT(note);

    for (size_t i = 0; i < workload->spread_count; i++) {
        const struct perfrig_spread *spread = workload->spreads[i];

        if (strcmp(spread->name, "wall_time") != 0 || strcmp(spread->over, "rank") != 0 ||
            !(spread->min < spread->max))
            continue;
        text_printf(&note, "rank %s took %s, %s more than the mean", spread->max_at,
                    human_duration(spread->max).text, human_share(spread->imbalance).text);
        page_gap(page);
        page_note(page, STYLE_BOLD, "slowest:", &note);
    }
}

void overview_ranks(struct page *page, const struct perfrig_results *results)
{
    for (size_t i = 0; i < results->workload_count; i++) {
        draw_spreads(page, results->workloads[i], "rank", results->workload_count > 1);
        draw_spreads(page, results->workloads[i], "host", results->workload_count > 1);
        draw_slowest(page, results->workloads[i]);
    }
}
