/* The answer, at the top of the page: how it came out, what failed, by how much, and why. */
#include <ctype.h>
#include <math.h>

#include "chart.h"
#include "common/render/escape.h"
#include "common/results/causes.h"
#include "common/results/facts.h"
#include "common/results/overview.h"
#include "sections.h"

struct score {
    size_t verdicts[PERFRIG_VERDICT_ERROR + 1];
    size_t gravities[GRAVITY_PASSED + 1];
    size_t runs;
    size_t failed_runs;
};

static struct score score_of(const struct perfrig_results *results)
{
    struct score score = {0};

    for (size_t i = 0; i < results->check_count; i++) {
        uint32_t verdict = results->checks[i]->verdict;

        score.verdicts[verdict < PERFRIG_VERDICT_ERROR ? verdict : PERFRIG_VERDICT_ERROR]++;
        score.gravities[gravity_of(results->checks[i])]++;
    }
    for (size_t w = 0; w < results->workload_count; w++)
        for (size_t i = 0; i < results->workloads[w]->run_count; i++, score.runs++)
            score.failed_runs += (results->workloads[w]->runs[i]->flags &
                                  (PERFRIG_RUN_FAILED | PERFRIG_RUN_TIMED_OUT)) != 0;
    return score;
}

static void add_failed_runs(struct buffer *text, const struct score *score)
{
    if (score->failed_runs == score->runs)
        buffer_puts(text, score->runs == 1 ? "the run failed" : "every run failed");
    else
        buffer_printf(text, "%zu of %zu runs failed", score->failed_runs, score->runs);
}

void add_badges(struct buffer *text, const struct perfrig_results *results)
{
    static const struct {
        uint32_t verdict;
        const char *words;
    } badges[] = {
        {PERFRIG_VERDICT_FAIL, "failed"},
        {PERFRIG_VERDICT_ERROR, "not judged"},
        {PERFRIG_VERDICT_INCONCLUSIVE, "inconclusive"},
        {PERFRIG_VERDICT_PASS, "passed"},
    };
    struct score score = score_of(results);

    if (score.failed_runs) {
        buffer_puts(text, "<span class=\"badge fail\">");
        add_failed_runs(text, &score);
        buffer_puts(text, "</span>");
    }
    for (size_t i = 0; i < ARRAY_LENGTH(badges); i++)
        if (score.verdicts[badges[i].verdict])
            buffer_printf(text, "<span class=\"badge %s\">%zu %s</span>",
                          perfrig_verdict_name(badges[i].verdict),
                          score.verdicts[badges[i].verdict], badges[i].words);
    if (!results->complete)
        add_element(text, "span", "badge inconclusive", "incomplete");
}

static void draw_headline(struct buffer *text, const struct perfrig_results *results)
{
    struct score score = score_of(results);
    size_t checks = results->check_count, failed = score.gravities[GRAVITY_FAILED];
    size_t open = checks - failed - score.gravities[GRAVITY_PASSED];
    bool is_bad = failed || score.gravities[GRAVITY_FATAL] || score.failed_runs;
    const char *plural = checks == 1 ? "" : "s";

    if (!checks && !is_bad)
        return;
    buffer_printf(text, "<p class=\"headline %s\">",
                  is_bad                       ? "fail"
                  : open || !results->complete ? "inconclusive"
                                               : "pass");
    if (score.failed_runs) {
        add_failed_runs(text, &score);
        buffer_puts(text, checks ? "; " : "");
    }
    if (failed)
        buffer_printf(text, "%zu of %zu check%s failed", failed, checks, plural);
    if (open && failed)
        buffer_printf(text, ", and %zu could not be decided", open);
    else if (open)
        buffer_printf(text, "%zu of %zu check%s could not be decided", open, checks, plural);
    else if (checks && !failed)
        buffer_printf(text, "%zu of %zu check%s passed", checks, checks, plural);
    buffer_puts(text, results->complete ? "</p>" : ", but the results are incomplete</p>");
}

static void add_parameter(struct buffer *text, const char *lead, const char *value)
{
    buffer_puts(text, lead);
    for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++)
        buffer_printf(text, *byte < 0x80 && isalnum(*byte) ? "%c" : "%%%02X", *byte);
}

static const struct profile_series *find_series(const struct profile *profile, const char *workload,
                                                const char *event)
{
    for (const struct profile_series *series = profile->series; series; series = series->next)
        if (series->samples && !strcmp(series->workload, workload) &&
            (!event || !strcmp(series->name, event)))
            return series;
    return NULL;
}

void link_flame_graphs(struct buffer *text, const struct profile *profile, const char *workload,
                       const char *baseline, const char *event)
{
    const struct profile_series *series = find_series(profile, workload, event);

    if (!series || !baseline || !find_series(profile, baseline, series->name))
        return;
    add_parameter(text, "<a class=\"to-profile\" href=\"#workload=", workload);
    add_parameter(text, "&amp;baseline=", baseline);
    add_parameter(text, "&amp;event=", series->name);
    buffer_puts(text, "\">Compare the flame graphs</a>");
}

static void draw_causes(struct page *page, const struct profile *profile,
                        const struct perfrig_check *check)
{
    struct buffer *text = &page->text;
    LOCAL_BUFFER(note);
    LOCAL_GRID(grid);

    causes_add_headings(&grid, "change a run");
    for (size_t i = 0; i < check->cause_count; i++)
        causes_add_row(&grid, check->causes[i]);
    buffer_puts(text, "<div class=\"causes\">");
    page_grid(page, &grid);
    if (check->cause_count && check->causes_event && isfinite(check->causes_share))
        buffer_printf(&note, "That is %.0f%% of the change in %s", 100 * check->causes_share,
                      check->causes_event);
    if (check->causes_note)
        buffer_printf(&note, "%s%s", note.length ? "; " : "", check->causes_note);
    if (note.length)
        add_element(text, "p", "hint sentence", buffer_text(&note));
    if (check->verdict == PERFRIG_VERDICT_FAIL)
        link_flame_graphs(text, profile, check->workload, check->baseline, check->causes_event);
    buffer_puts(text, "</div>");
    text->failed |= note.failed;
}

/* Returns the parts of its chart. */
static unsigned draw_finding(struct page *page, const struct report *report,
                             const struct perfrig_check *check)
{
    struct buffer *text = &page->text;
    const char *verdict = perfrig_verdict_name(check->verdict);

    buffer_printf(text, "<div class=\"finding %s\"><div><h3><span class=\"%s\">%s</span> ", verdict,
                  verdict, verdict);
    escape_xml(text, check->name);
    buffer_puts(text, " <small>");
    escape_xml(text, report->results->workload_count > 1 ? check->workload : "");
    buffer_putc(text, ' ');
    escape_xml(text, scope_is_total(check->scope) ? "" : check->scope);
    buffer_puts(text, "</small></h3>");
    add_element(text, "p", "note", check->reason ?: "");
    buffer_puts(text, "</div>");

    unsigned parts = draw_comparison(text, check);
    draw_causes(page, &report->profile, check);
    buffer_puts(text, "</div>\n");
    return parts;
}

void draw_verdict(struct page *page, const struct report *report)
{
    const struct perfrig_results *results = report->results;
    unsigned parts = 0;

    draw_headline(&page->text, results);
    overview_faults(page, results);
    for (enum gravity gravity = 0; gravity < GRAVITY_PASSED; gravity++)
        for (size_t i = 0; i < results->check_count; i++)
            if (gravity_of(results->checks[i]) == gravity)
                parts |= draw_finding(page, report, results->checks[i]);
    draw_comparison_key(&page->text, parts);
    overview_estimates(page, results);
}
