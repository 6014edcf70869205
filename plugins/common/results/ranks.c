/* How the ranks and hosts of merged results differ. */
#include <math.h>

#include "common/results/overview.h"
#include "lib/human.h"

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
    LOCAL_BUFFER(corner);

    buffer_printf(&corner, "%s%sby %s", names_workload ? workload->label : "",
                  names_workload ? ", " : "", over);
    grid_heading(&grid, STYLE_PLAIN, buffer_text(&corner));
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

/* Below these, a difference between ranks is taken for noise. */
#define LEAST_TIME_IMBALANCE 0.05
#define LEAST_IMBALANCE 0.2
#define LEAST_EVENTS 1000
#define LEAST_SHARE_OF_TIME 0.1

static bool is_uneven_over_ranks(const struct perfrig_spread *spread)
{
    return !strcmp(spread->over, "rank") && spread->min < spread->max;
}

static bool stands_out(const struct perfrig_spread *spread, double wall_ns)
{
    double gap = spread->max - spread->min;

    if (!is_uneven_over_ranks(spread) || isnan(spread->sum) ||
        !(spread->imbalance >= LEAST_IMBALANCE))
        return false;
    return gap >= (strcmp(spread->unit, "ns") ? LEAST_EVENTS : LEAST_SHARE_OF_TIME * wall_ns);
}

/* Ranks that wait for each other end together, and spin meanwhile: only their work tells. */
static void draw_heaviest(struct page *page, const struct perfrig_workload *workload,
                          double wall_ns)
{
    const struct perfrig_spread *most = NULL;
    LOCAL_BUFFER(note);

    for (size_t i = 0; i < workload->spread_count; i++) {
        const struct perfrig_spread *spread = workload->spreads[i];

        if (stands_out(spread, wall_ns) && (!most || spread->imbalance > most->imbalance))
            most = spread;
    }
    if (!most)
        return;
    buffer_printf(&note, "rank %s, with %s more %s than the mean", most->max_at,
                  human_share(most->imbalance).text, most->name);
    page_note(page, STYLE_BOLD, "heaviest:", &note);
}

static void draw_slowest(struct page *page, const struct perfrig_workload *workload)
{
    LOCAL_BUFFER(note);

    for (size_t i = 0; i < workload->spread_count; i++) {
        const struct perfrig_spread *wall = workload->spreads[i];

        if (strcmp(wall->name, "wall_time") != 0 || strcmp(wall->over, "rank") != 0 || wall->n < 2)
            continue;
        page_gap(page);
        draw_heaviest(page, workload, wall->max);
        if (!is_uneven_over_ranks(wall))
            return;
        buffer_printf(&note, "rank %s took %s, %s more than the mean", wall->max_at,
                      human_duration(wall->max).text, human_share(wall->imbalance).text);
        if (wall->imbalance < LEAST_TIME_IMBALANCE)
            buffer_puts(&note,
                        "; that says little, since ranks that wait for each other end together");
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
