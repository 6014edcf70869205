/* What was run, and how it came out. */
#include <math.h>

#include "common/results/causes.h"
#include "common/results/facts.h"
#include "common/results/overview.h"
#include "common/results/ratios.h"
#include "lib/human.h"

#define MOST_FAULTS_NAMED 10
#define FAR_IN_POINTS 0.01
#define FAR_AS_SHARE 0.1

static void add_detail(struct buffer *detail, const char *words)
{
    buffer_puts(detail, detail->length ? ", " : "");
    buffer_puts(detail, words);
}

static void add_extent(struct buffer *detail, const struct perfrig_workload *workload)
{
    size_t repeats = workload_repeats(workload);

    if (repeats != 1) {
        add_detail(detail, human_count(repeats).text);
        buffer_puts(detail, " runs");
    }
    if (workload->merged_count && workload->run_count > repeats) {
        add_detail(detail, human_count((workload->run_count + repeats - 1) / repeats).text);
        buffer_puts(detail, " ranks");
    }
}

static void draw_commands(struct page *page, const struct perfrig_results *results)
{
    LOCAL_GRID(grid);
    LOCAL_NAMES(seen);

    if (page->is_markdown) {
        grid_heading(&grid, STYLE_PLAIN, "workload");
        grid_heading(&grid, STYLE_PLAIN, "command");
        grid_end_row(&grid);
    }
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];

        if (names_find(&seen, workload->name) != NO_NAME)
            continue;
        names_add(&seen, workload->name);
        grid_cell(&grid, STYLE_PLAIN, workload->name);
        grid_cell(&grid, STYLE_DIM | STYLE_SHRINK, workload->command);
        grid_end_row(&grid);
    }
    page->text.failed |= seen.failed;
    page_grid(page, &grid);
}

void overview_title(struct page *page, const struct perfrig_results *results)
{
    const struct perfrig_origin *origin = results->origin;
    bool is_even = true;
    LOCAL_BUFFER(title);
    LOCAL_BUFFER(detail);

    if (!results->workload_count)
        return;
    const struct perfrig_workload *first = results->workloads[0];
    for (size_t i = 1; i < results->workload_count; i++)
        is_even &= results->workloads[i]->run_count == first->run_count;
    if (is_even)
        add_extent(&detail, first);
    if (results->workload_count > 1) {
        buffer_printf(&title, "%zu workloads", results->workload_count);
        buffer_puts(&detail, detail.length ? " each" : "");
    } else if (*first->command) {
        buffer_puts(&title, first->command);
    } else {
        const char *target = job_setting(results, "run", "target");

        buffer_puts(&title, target ? target : origin->is_live ? "system" : first->label);
    }
    if (origin->rank >= 0)
        buffer_printf(&detail, "%srank %d", detail.length ? ", " : "", origin->rank);
    if (*origin->hostname && !first->merged_count && (!origin->is_live || origin->rank >= 0))
        buffer_printf(&detail, "%son %s", detail.length ? ", " : "", origin->hostname);
    page->text.failed |= title.failed;
    page_title(page, buffer_text(&title), &detail);
    if (results->workload_count > 1)
        draw_commands(page, results);
}

static unsigned style_of(const struct perfrig_check *check)
{
    if (check->verdict == PERFRIG_VERDICT_PASS)
        return STYLE_GOOD;
    return check->verdict == PERFRIG_VERDICT_INCONCLUSIVE && !check->is_fatal ? STYLE_CAUTION
                                                                              : STYLE_BAD;
}

static bool names_its_measure(const struct perfrig_check *check)
{
    if (check->statistic != PERFRIG_STATISTIC_MEDIAN && check->verdict != PERFRIG_VERDICT_ERROR)
        return true;
    return !check->measure || (check->reason && starts_with(check->reason, check->measure));
}

static void explain_estimate(struct page *page, struct summaries *summaries,
                             const struct perfrig_check *check)
{
    if (!check->measure || !check->baseline || !isfinite(check->ci_low) ||
        check->statistic != PERFRIG_STATISTIC_MEDIAN)
        return;

    const struct perfrig_summary *new =
        summaries_find(summaries, check->workload, check->measure, check->scope);
    const struct perfrig_summary *old =
        summaries->results->baseline
            ? summaries_find_old(summaries, check->workload, check->measure, check->scope)
            : summaries_find(summaries, check->baseline, check->measure, check->scope);
    double ratio = new &&old ? new->median / old->median : NAN;
    LOCAL_BUFFER(note);

    if (!isfinite(ratio) ||
        fabs(ratio - check->ratio) < fmax(FAR_IN_POINTS, FAR_AS_SHARE * fabs(check->ratio - 1)))
        return;
    buffer_printf(&note, "%s for %s: %s is estimated from all runs; the medians alone differ by %s",
                  check->measure, check->workload, human_percent_change(check->ratio).text,
                  human_percent_change(ratio).text);
    page_gap(page);
    page_note(page, STYLE_DIM, "the change in", &note);
}

void overview_estimates(struct page *page, const struct perfrig_results *results)
{
    LOCAL_SUMMARIES(summaries, results);

    for (size_t i = 0; i < results->check_count; i++)
        if (results->checks[i]->verdict != PERFRIG_VERDICT_PASS)
            explain_estimate(page, &summaries, results->checks[i]);
    page->text.failed |= summaries.failed;
}

void overview_checks(struct page *page, const struct perfrig_results *results)
{
    static const char *const headings[] = {"verdict", "check", "workload", "scope", "measure", ""};
    LOCAL_GRID(grid);

    for (size_t i = 0; page->is_markdown && i < sizeof(headings) / sizeof(*headings); i++)
        grid_heading(&grid, STYLE_PLAIN, headings[i]);
    grid_end_row(&grid);
    for (size_t i = 0; i < results->check_count; i++) {
        const struct perfrig_check *check = results->checks[i];

        grid_cell(&grid, style_of(check), perfrig_verdict_name(check->verdict));
        grid_cell(&grid, STYLE_PLAIN, check->name);
        grid_cell(&grid, STYLE_PLAIN, results->workload_count > 1 ? check->workload : "");
        grid_cell(&grid, STYLE_PLAIN, scope_is_total(check->scope) ? "" : check->scope);
        grid_cell(&grid, STYLE_PLAIN, names_its_measure(check) ? "" : check->measure);
        grid_cell(&grid, check->verdict == PERFRIG_VERDICT_PASS ? STYLE_DIM : STYLE_PLAIN,
                  check->reason ? check->reason : "");
        grid_end_row(&grid);
    }
    page_grid(page, &grid);
    overview_estimates(page, results);
    for (size_t i = 0; i < results->check_count; i++)
        causes_draw(page, results, results->checks[i]);
}

static void draw_fault(struct page *page, const struct perfrig_results *results,
                       const struct perfrig_workload *workload, const struct perfrig_run *run)
{
    bool has_failed = run->flags & (PERFRIG_RUN_FAILED | PERFRIG_RUN_TIMED_OUT);
    LOCAL_BUFFER(note);

    add_run_name(&note, results, workload, run);
    buffer_putc(&note, ' ');
    add_run_fault(&note, run);
    if (run->flags & PERFRIG_RUN_FAILED && workload_repeats(workload) > 1)
        buffer_puts(&note, ", and is left out of the figures");
    page_note(page, has_failed ? STYLE_BAD : STYLE_CAUTION,
              has_failed ? "failed:" : "stopped:", &note);
}

void overview_faults(struct page *page, const struct perfrig_results *results)
{
    size_t faults = 0;
    bool has_orphans = false;
    LOCAL_BUFFER(note);

    page_gap(page);
    for (size_t w = 0; w < results->workload_count; w++)
        for (size_t i = 0; i < results->workloads[w]->run_count; i++) {
            const struct perfrig_run *run = results->workloads[w]->runs[i];

            has_orphans |= run->flags & PERFRIG_RUN_CHILDREN_RUNNING;
            if (run_went_wrong(run) && faults++ < MOST_FAULTS_NAMED)
                draw_fault(page, results, results->workloads[w], run);
        }
    if (faults > MOST_FAULTS_NAMED) {
        buffer_printf(&note, "%s more runs", human_count(faults - MOST_FAULTS_NAMED).text);
        page_note(page, STYLE_BAD, "failed:", &note);
    }
    if (has_orphans) {
        buffer_puts(&note, "children outlived the command, and were counted only until it ended");
        page_note(page, STYLE_CAUTION, "still running:", &note);
    }
    if (!results->complete) {
        buffer_puts(&note,
                    results->origin->is_live
                        ? "the job was cut short"
                        : "the job was cut short, or part of its input is missing or damaged");
        page_note(page, STYLE_CAUTION, "incomplete:", &note);
    }
}

void overview_warnings(struct page *page, const struct perfrig_results *results)
{
    LOCAL_BUFFER(note);

    for (size_t i = 0; i < results->warning_count; i++) {
        buffer_puts(&note, results->warnings[i]);
        page_note(page, STYLE_CAUTION, "warning:", &note);
    }
}
