/* The answer, at the top of the page: how it came out, what failed, by how much, and why. */
#include <ctype.h>
#include <math.h>

#include "chart.h"
#include "common/render/escape.h"
#include "common/results/facts.h"
#include "common/results/overview.h"
#include "sections.h"

struct tally {
    size_t verdicts[PERFRIG_VERDICT_ERROR + 1];
    size_t gravities[GRAVITY_PASSED + 1];
    size_t runs;
    size_t failed_runs;
};

static struct tally tally_of(const struct perfrig_results *results)
{
    struct tally tally = {0};

    for (size_t i = 0; i < results->check_count; i++) {
        uint32_t verdict = results->checks[i]->verdict;

        tally.verdicts[verdict < PERFRIG_VERDICT_ERROR ? verdict : PERFRIG_VERDICT_ERROR]++;
        tally.gravities[gravity_of(results->checks[i])]++;
    }
    for (size_t w = 0; w < results->workload_count; w++)
        for (size_t i = 0; i < results->workloads[w]->run_count; i++, tally.runs++)
            tally.failed_runs += (results->workloads[w]->runs[i]->flags &
                                  (PERFRIG_RUN_FAILED | PERFRIG_RUN_TIMED_OUT)) != 0;
    return tally;
}

static void add_failed_runs(struct buffer *text, const struct tally *tally)
{
    if (tally->failed_runs == tally->runs)
        buffer_puts(text, tally->runs == 1 ? "the run failed" : "every run failed");
    else
        buffer_printf(text, "%zu of %zu runs failed", tally->failed_runs, tally->runs);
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
    struct tally tally = tally_of(results);

    if (tally.failed_runs) {
        buffer_puts(text, "<span class=\"badge fail\">");
        add_failed_runs(text, &tally);
        buffer_puts(text, "</span>");
    }
    for (size_t i = 0; i < ARRAY_LENGTH(badges); i++)
        if (tally.verdicts[badges[i].verdict])
            buffer_printf(text, "<span class=\"badge %s\">%zu %s</span>",
                          perfrig_verdict_name(badges[i].verdict),
                          tally.verdicts[badges[i].verdict], badges[i].words);
    if (!results->complete)
        add_element(text, "span", "badge inconclusive", "incomplete");
}

static void draw_headline(struct buffer *text, const struct perfrig_results *results)
{
    struct tally tally = tally_of(results);
    size_t checks = results->check_count, failed = tally.gravities[GRAVITY_FAILED];
    size_t open = checks - failed - tally.gravities[GRAVITY_PASSED];
    bool is_bad = failed || tally.gravities[GRAVITY_FATAL] || tally.failed_runs;
    const char *plural = checks == 1 ? "" : "s";

    if (!checks && !is_bad)
        return;
    buffer_printf(text, "<p class=\"headline %s\">",
                  is_bad                       ? "fail"
                  : open || !results->complete ? "inconclusive"
                                               : "pass");
    if (tally.failed_runs) {
        add_failed_runs(text, &tally);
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

/* Opens a link to the differential flame graph, if the page has both sides of it. */
static bool open_link(struct buffer *text, const struct profile *profile,
                      const struct perfrig_check *check, const char *function)
{
    const struct profile_series *series =
        find_series(profile, check->workload, check->causes_event);

    if (!series || !check->baseline || !find_series(profile, check->baseline, series->name))
        return false;
    buffer_puts(text, function ? "<a" : "<a class=\"to-profile\"");
    add_parameter(text, " href=\"#workload=", check->workload);
    add_parameter(text, "&amp;baseline=", check->baseline);
    add_parameter(text, "&amp;event=", series->name);
    if (function)
        add_parameter(text, "&amp;function=", function);
    buffer_puts(text, "\">");
    return true;
}

/* Two recordings come together only to be compared, the older first. */
void link_recordings(struct buffer *text, const struct report *report)
{
    if (report->recordings.count != 2 || report->workloads.count != 2)
        return;

    const struct perfrig_check pair = {.workload = names_at(&report->workloads, 1),
                                       .baseline = names_at(&report->workloads, 0)};
    if (open_link(text, &report->profile, &pair, NULL))
        buffer_puts(text, "Compare the flame graphs</a>");
}

static void add_signed(struct buffer *text, double value, struct human_scale scale)
{
    buffer_printf(text, "%s%s", value > 0 ? "+" : "", human_scaled(value, scale).text);
}

static void draw_cause(struct buffer *text, const struct profile *profile,
                       const struct perfrig_check *check, const struct perfrig_cause *cause)
{
    struct human_scale scale = human_scale(fabs(cause->delta), cause->unit);

    buffer_printf(text, "\n<tr><td class=\"right %s\">", cause->delta > 0 ? "bad" : "good");
    add_signed(text, cause->delta, scale);
    buffer_putc(text, ' ');
    escape_xml(text, scale.unit);
    buffer_puts(text, "</td><td class=\"shrink\">");

    bool is_link = open_link(text, profile, check, cause->symbol);
    add_element(text, "code", "plain", cause->symbol);
    buffer_puts(text, is_link ? "</a> <span class=\"dim\">" : " <span class=\"dim\">");
    escape_xml(text, cause->library);
    buffer_puts(text, cause->flags & PERFRIG_CAUSE_NEW    ? " (new)"
                      : cause->flags & PERFRIG_CAUSE_GONE ? " (gone)"
                                                          : "");
    if (cause->callee) {
        buffer_puts(text, ", mostly in ");
        escape_xml(text, cause->callee);
    }
    buffer_puts(text, "</span></td><td class=\"right dim\">");
    if (cause->ci_low < cause->ci_high) {
        add_signed(text, cause->ci_low, scale);
        buffer_puts(text, " to ");
        add_signed(text, cause->ci_high, scale);
    }
    buffer_puts(text, "</td></tr>");
}

static void draw_causes(struct buffer *text, const struct profile *profile,
                        const struct perfrig_check *check)
{
    LOCAL_BUFFER(note);

    if (check->cause_count) {
        buffer_puts(text, "<div class=\"table causes\"><table><tr><th class=\"dim right\">in a run"
                          "</th><th class=\"dim\">cause</th><th class=\"dim right\">99% interval"
                          "</th></tr>");
        for (size_t i = 0; i < check->cause_count; i++)
            draw_cause(text, profile, check, check->causes[i]);
        buffer_puts(text, "</table></div>");
    }
    if (check->cause_count && check->causes_event && isfinite(check->causes_share))
        buffer_printf(&note, "That is %.0f%% of the change in %s", 100 * check->causes_share,
                      check->causes_event);
    if (check->causes_note)
        buffer_printf(&note, "%s%s", note.length ? "; " : "", check->causes_note);
    if (note.length)
        add_element(text, "p", "hint sentence", buffer_text(&note));
    text->failed |= note.failed;
}

static void draw_finding(struct buffer *text, const struct report *report,
                         const struct perfrig_check *check)
{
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
    draw_causes(text, &report->profile, check);
    if (check->verdict == PERFRIG_VERDICT_FAIL && open_link(text, &report->profile, check, NULL))
        buffer_puts(text, "Compare the flame graphs</a>");
    buffer_puts(text, "</div>");
    draw_comparison(text, check);
    buffer_puts(text, "</div>\n");
}

void draw_verdict(struct page *page, const struct report *report)
{
    const struct perfrig_results *results = report->results;
    bool has_chart = false;

    draw_headline(&page->text, results);
    overview_faults(page, results);
    for (enum gravity gravity = 0; gravity < GRAVITY_PASSED; gravity++)
        for (size_t i = 0; i < results->check_count; i++)
            if (gravity_of(results->checks[i]) == gravity) {
                draw_finding(&page->text, report, results->checks[i]);
                has_chart |= isfinite(results->checks[i]->ratio);
            }
    buffer_puts(&page->text, has_chart ? COMPARISON_HINT : "");
}
