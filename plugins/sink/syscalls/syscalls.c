/* Calls, errors and latency, by system call and by thread. */
#include "common/entry.h"
#include "common/waits/sink.h"

static const struct perfrig_option options[] = {
    {.name = "limit",
     .help = "the most rows in a table; 0 for all",
     .fallback = "30",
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

    (void)results;
    draw_syscalls(page, &workload->calls, false, host->option_number(host, "limit"));
    draw_syscalls(page, &workload->calls, true, host->option_number(host, "limit"));
    page_gap(page);
    if (!workload->calls.sums.count)
        draw_caution(page, "No system calls:",
                     "they need every sample of raw_syscalls:sys_enter and sys_exit, as in "
                     "`perfrig run syscalls`.");
    if (workload->lost)
        draw_blind_spots(page, workload);
}

static uint32_t syscalls_needs(void *self)
{
    return waits_report_needs(self) & ~(uint32_t)PERFRIG_NEED_WAITS;
}

static struct perfrig_error *syscalls_end(void *self, const struct perfrig_results *results)
{
    return waits_sink_write(self, results, draw);
}

static const struct perfrig_sink sink = {WAITS_SINK_CALLBACKS, .needs = syscalls_needs,
                                         .end = syscalls_end};

PLUGIN_ENTRY(SINK, .name = "syscalls",
             .description = "calls, errors and latency, by system call and by thread",
             .options = options, .open = waits_report_open, .close = waits_report_close,
             .sink = &sink)
