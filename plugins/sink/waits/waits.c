/* Time off the CPU, by reason and stack. */
#include "common/entry.h"
#include "common/waits/sink.h"

/* As a recording of a whole machine has. */
#define MANY_THREADS 20

static const struct perfrig_option options[] = {
    {.name = "limit",
     .help = "the most rows; 0 for all, however small",
     .fallback = "20",
     .type = PERFRIG_OPTION_INTEGER},
    PROFILE_OPTIONS,
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

static void draw(struct page *page, const struct waits_report *report,
                 struct workload_time *workload, const struct perfrig_results *results)
{
    const struct perfrig_host *host = report->profile.host;

    draw_time_split(page, workload);
    draw_waits(page, workload, host->option_number(host, "limit"));
    page_gap(page);
    if (!workload->waits.count && !workload->has_time)
        draw_caution(page, "No waits:",
                     "sample offcpu-time:S, or record with `perf record --switch-events` or `perf "
                     "sched record`.");
    if (!results->origin->is_live && workload->thread_count >= MANY_THREADS &&
        !report->profile.filter.is_set)
        draw_caution(page,
                     "All threads are summed:", "the options `comm` and `pid` choose a program.");
    draw_blind_spots(page, workload);
}

static struct perfrig_error *waits_end(void *self, const struct perfrig_results *results)
{
    return waits_sink_write(self, results, draw);
}

static const struct perfrig_sink sink = {WAITS_SINK_CALLBACKS, .needs = waits_report_needs,
                                         .end = waits_end};

PLUGIN_ENTRY(SINK, .name = "waits", .description = "time off the CPU, by reason and stack",
             .options = options, .open = waits_report_open, .close = waits_report_close,
             .sink = &sink)
