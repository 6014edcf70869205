/* Every check, the worst first, and each comparison's interval beside its tolerance. */
#include <math.h>

#include "chart.h"
#include "common/results/facts.h"
#include "sections.h"

#define MOST_PASSES_OPEN 6
#define NARROWEST_BAND 10

/* Of a comparison's chart, in the order of the key's sentences. */
enum {
    PART_BAR = 1 << 0,
    PART_DOT = 1 << 1,
    PART_BAND = 1 << 2,
    PART_LIMIT = 1 << 3,
};

enum gravity gravity_of(const struct perfrig_check *check)
{
    if (check->verdict == PERFRIG_VERDICT_PASS)
        return GRAVITY_PASSED;
    if (check->verdict == PERFRIG_VERDICT_FAIL)
        return GRAVITY_FAILED;
    return check->is_fatal ? GRAVITY_FATAL : GRAVITY_DOUBTFUL;
}

static void add_comparison_name(struct buffer *text, const struct perfrig_check *check)
{
    buffer_printf(text, "%s against %s", check->workload, check->baseline ?: "");
    if (!scope_is_total(check->scope))
        buffer_printf(text, ", %s", check->scope);
    if (check->statistic != PERFRIG_STATISTIC_MEDIAN)
        buffer_printf(text, ", %s", perfrig_statistic_name(check->statistic));
}

static bool has_interval(const struct perfrig_check *check)
{
    return check->ci_low < check->ci_high && isfinite(check->ci_high);
}

static void add_interval(struct buffer *text, const struct perfrig_check *check)
{
    if (!has_interval(check))
        return;
    buffer_printf(text, " (%s to %s with ", human_percent_change(check->ci_low).text,
                  human_percent_change(check->ci_high).text);
    add_percent(text, check->confidence);
    buffer_puts(text, " confidence)");
}

void draw_comparison_key(struct buffer *text, unsigned parts)
{
    static const char *const sentences[] = {
        "The bar is the confidence interval of the change. ",
        "A dot marks a change that has no interval, such as that of exact counts. ",
        "The grey band is the tolerance, drawn to both sides. ",
        "A tolerance that is too small to draw lies within the grey line at 0. ",
    };

    if (!parts)
        return;
    buffer_puts(text, "<p class=\"hint\">");
    for (size_t i = 0; i < ARRAY_LENGTH(sentences); i++)
        buffer_puts(text, parts & (1U << i) ? sentences[i] : "");
    buffer_puts(text, "</p>");
}

unsigned draw_comparison(struct buffer *text, const struct perfrig_check *check)
{
    double change = 100 * (check->ratio - 1), allowed = 100 * check->tolerance;
    double low = 100 * (check->ci_low - 1), high = 100 * (check->ci_high - 1);
    LOCAL_BUFFER(words);

    if (!check->measure || !isfinite(change))
        return 0;

    double least = fmin(fmin(change, 0), fmin(isfinite(low) ? low : 0, -allowed));
    double most = fmax(fmax(change, 0), fmax(isfinite(high) ? high : 0, allowed));
    struct axis axis = axis_over(least, most, "%", ROW_LEFT, CHART_RIGHT);
    add_comparison_name(&words, check);
    buffer_puts(&words, ", change in %");
    figure_open(text, check->measure, buffer_text(&words));
    buffer_clear(&words);
    buffer_puts(&words, human_percent_change(check->ratio).text);
    add_interval(&words, check);
    row_open(text, perfrig_verdict_name(check->verdict), check->name, buffer_text(&words));

    int zero = axis_place(&axis, 0), place = axis_place(&axis, change);
    bool has_band = axis_place(&axis, allowed) - axis_place(&axis, -allowed) >= NARROWEST_BAND;
    if (has_band)
        row_draw_span(text, "allowed", &axis, -allowed, allowed, ROW_HEIGHT);
    axis_draw_rules(text, &axis, 0, ROW_HEIGHT);
    if (!has_band)
        buffer_printf(text, "<path class=\"limit\" stroke-width=\"%d\" d=\"M%d 0V%d\"/>",
                      NARROWEST_BAND, zero, ROW_HEIGHT);
    if (has_interval(check))
        row_draw_span(text, "range strong", &axis, low, high, 20);
    else
        buffer_printf(text, "<path class=\"line\" d=\"M%d %dH%d\"/>", zero, ROW_HEIGHT / 2, place);
    buffer_puts(text, "<g>");
    buffer_puts(&words, "; the tolerance is ");
    add_percent(&words, check->tolerance);
    chart_tip(text, &words);
    if (has_interval(check))
        row_draw_mark(text, &axis, change);
    else
        buffer_printf(text, "<circle class=\"point\" cx=\"%d\" cy=\"%d\" r=\"12\"/>", place,
                      ROW_HEIGHT / 2);
    buffer_puts(text, "</g></svg></div>");
    rows_close(text, &axis);
    return (has_interval(check) ? PART_BAR : PART_DOT) | (has_band ? PART_BAND : PART_LIMIT);
}

static void add_row(struct grid *grid, const struct perfrig_results *results,
                    const struct perfrig_check *check)
{
    static const unsigned styles[] = {STYLE_BAD, STYLE_BAD, STYLE_CAUTION, STYLE_GOOD};
    LOCAL_BUFFER(confidence);

    grid_cell(grid, styles[gravity_of(check)], perfrig_verdict_name(check->verdict));
    grid_cell(grid, STYLE_PLAIN, check->name);
    grid_cell(grid, STYLE_PLAIN, results->workload_count > 1 ? check->workload : "");
    grid_cell(grid, STYLE_PLAIN, scope_is_total(check->scope) ? "" : check->scope);
    grid_cell(grid, STYLE_PLAIN, check->measure ?: "");
    grid_cell(grid, STYLE_RIGHT | STYLE_BOLD,
              isfinite(check->ratio) ? human_percent_change(check->ratio).text : "");
    if (check->ci_low < check->ci_high)
        add_percent(&confidence, check->confidence);
    grid_take(grid, STYLE_RIGHT, &confidence);
    grid_cell(grid, check->verdict == PERFRIG_VERDICT_PASS ? STYLE_DIM : STYLE_PLAIN,
              check->reason ?: "");
    grid_end_row(grid);
}

static void draw_table(struct page *page, const struct perfrig_results *results)
{
    static const char *const names[] = {"verdict", "check", "workload", "scope", "measure"};
    LOCAL_GRID(grid);

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        grid_heading(&grid, STYLE_PLAIN, names[i]);
    grid_heading(&grid, STYLE_RIGHT, "change");
    grid_heading(&grid, STYLE_RIGHT, "confidence");
    grid_heading(&grid, STYLE_PLAIN, "reason");
    grid_end_row(&grid);
    for (enum gravity gravity = 0; gravity <= GRAVITY_PASSED; gravity++)
        for (size_t i = 0; i < results->check_count; i++)
            if (gravity_of(results->checks[i]) == gravity)
                add_row(&grid, results, results->checks[i]);
    page_grid(page, &grid);
}

static bool is_passed_comparison(const struct perfrig_check *check)
{
    return check->verdict == PERFRIG_VERDICT_PASS && check->measure && isfinite(check->ratio);
}

/* The others are drawn with the verdict. */
void draw_checks(struct page *page, const struct report *report)
{
    const struct perfrig_results *results = report->results;
    size_t passes = 0;
    unsigned parts = 0;

    draw_table(page, results);
    for (size_t i = 0; i < results->check_count; i++)
        passes += is_passed_comparison(results->checks[i]);
    if (!passes)
        return;
    buffer_printf(&page->text,
                  "<details class=\"more\"%s><summary>%zu comparison%s that passed</summary>"
                  "<div class=\"charts\">",
                  passes > MOST_PASSES_OPEN ? "" : " open", passes, passes == 1 ? "" : "s");
    for (size_t i = 0; i < results->check_count; i++)
        if (is_passed_comparison(results->checks[i]))
            parts |= draw_comparison(&page->text, results->checks[i]);
    buffer_puts(&page->text, "</div>");
    draw_comparison_key(&page->text, parts);
    buffer_puts(&page->text, "</details>");
}
