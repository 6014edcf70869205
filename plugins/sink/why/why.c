/* One screen: where the wall time went, and what to look at next. */
#include "common/entry.h"
#include "common/results/tree.h"
#include "common/waits/sink.h"
#include "lib/human.h"

#define ROWS 4

static const struct perfrig_option options[] = {
    {.name = "inline",
     .help = "show functions that were inlined, where there is DWARF",
     .fallback = "yes",
     .type = PERFRIG_OPTION_BOOL},
    {.name = "workload", .help = "only the workload with this name or label"},
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

/* False if there is none. */
static bool draw_tree(struct page *page, const struct perfrig_results *results, const char *label)
{
    size_t before = page->text.length;
    LOCAL_FIGURES(figures);

    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];

        if (strcmp(workload->label, label) != 0 || !workload->run_count)
            continue;
        if (workload->run_count > 1)
            figures_add_summaries(&figures, workload);
        else
            figures_add_run(&figures, workload, workload->runs[0]);
        tree_draw(page, &figures, results, workload);
    }
    page->text.failed |= figures_failed(&figures);
    return page->text.length > before;
}

static void draw(struct page *page, const struct waits_report *report,
                 struct workload_time *workload, const struct perfrig_results *results)
{
    LOCAL_BUFFER(note);

    (void)report;
    if (workload->wall_ns) {
        buffer_puts(&note, human_duration((double)workload->wall_ns).text);
        page_note(page, STYLE_PLAIN, "wall time", &note);
    }
    draw_time_split(page, workload);
    draw_findings(page, workload, results);
    draw_running(page, workload, ROWS);
    draw_waits(page, workload, ROWS);
    draw_syscalls(page, &workload->calls, false, ROWS - 1);

    bool has_tree = draw_tree(page, results, workload->label);
    page_gap(page);
    if (!workload->has_time && !workload->lacks_time)
        draw_caution(page, "Not seen:", "time off the CPU. `perfrig run why` measures it.");
    if (!workload->traces_calls && results->origin->is_live)
        draw_caution(page, "Not seen:",
                     geteuid() ? "system calls, which need root."
                               : "system calls; `perfrig run syscalls` says what they need.");
    if (!has_tree && results->origin->is_live)
        draw_caution(page, "Not seen:",
                     "what the CPU's pipeline waited for; `perfrig run topdown` says why not.");
    draw_blind_spots(page, workload);
}

static struct perfrig_error *why_end(void *self, const struct perfrig_results *results)
{
    return waits_sink_write(self, results, draw);
}

static const struct perfrig_sink sink = {WAITS_SINK_CALLBACKS, .needs = waits_report_needs,
                                         .end = why_end};

PLUGIN_ENTRY(SINK, .name = "why",
             .description = "where the wall time went, and what to look at next",
             .options = options, .open = waits_report_open, .close = waits_report_close,
             .sink = &sink)
