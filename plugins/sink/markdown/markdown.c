/* For a CI job's summary or a comment on a pull request: the verdict first, then the figures. */
#include "common/entry.h"
#include "common/render/escape.h"
#include "common/results/facts.h"
#include "common/results/overview.h"

static bool is_whole(const struct perfrig_results *results)
{
    for (size_t w = 0; w < results->workload_count; w++)
        for (size_t i = 0; i < results->workloads[w]->run_count; i++)
            if (run_went_wrong(results->workloads[w]->runs[i]))
                return false;
    return results->complete;
}

static void add_verdict(struct page *page, const struct perfrig_results *results)
{
    static const char *const words[] = {
        [PERFRIG_VERDICT_PASS] = "passed",
        [PERFRIG_VERDICT_FAIL] = "failed",
        [PERFRIG_VERDICT_INCONCLUSIVE] = "inconclusive",
        [PERFRIG_VERDICT_ERROR] = "could not be judged",
    };
    static const uint32_t order[] = {PERFRIG_VERDICT_FAIL, PERFRIG_VERDICT_ERROR,
                                     PERFRIG_VERDICT_INCONCLUSIVE, PERFRIG_VERDICT_PASS};
    const char *separator = "### Checks: ";

    for (size_t v = 0; v < sizeof(order) / sizeof(*order); v++) {
        size_t count = 0;

        for (size_t i = 0; i < results->check_count; i++)
            count += results->checks[i]->verdict == order[v];
        if (count) {
            buffer_printf(&page->text, "%s%zu %s", separator, count, words[order[v]]);
            separator = ", ";
        }
    }
    if (results->check_count)
        buffer_puts(&page->text, is_whole(results) ? "\n" : ", but the job did not end well\n");
}

static void add_machine(struct page *page, const struct perfrig_origin *origin)
{
    LOCAL_BUFFER(line);

    buffer_printf(&line, "Measured by %s", *origin->tool ? origin->tool : "an unknown tool");
    if (*origin->cpu)
        buffer_printf(&line, " on %s", origin->cpu);
    if (origin->cpu_count)
        buffer_printf(&line, ", %u CPU%s", origin->cpu_count, origin->cpu_count == 1 ? "" : "s");
    if (*origin->kernel)
        buffer_printf(&line, ", Linux %s", origin->kernel);
    page_gap(page);
    escape_markdown(&page->text, buffer_text(&line));
    buffer_puts(&page->text, ".\n");
    page->text.failed |= line.failed;
}

static struct perfrig_error *markdown_end(void *self, const struct perfrig_results *results)
{
    const struct perfrig_host *host = self;
    struct page page = {.is_markdown = true};

    buffer_puts(&page.text, host->output->info(host)->has_content ? "\n" : "");
    add_verdict(&page, results);
    overview_checks(&page, results);
    overview_title(&page, results);
    overview_faults(&page, results);
    overview_warnings(&page, results);
    overview_figures(&page, results);
    overview_ranks(&page, results);
    overview_samples(&page, results);
    add_machine(&page, results->origin);

    struct perfrig_error *error = buffer_write(&page.text, host);
    buffer_free(&page.text);
    return error;
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_APPENDABLE,
    .end = markdown_end,
};

PLUGIN_ENTRY(SINK, .name = "markdown",
             .description = "checks and figures, for a job summary or a pull request comment",
             .open = open_stateless, .sink = &sink)
