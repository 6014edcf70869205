/* Where the wall time went: the findings, and the tables that they rest on. */
#include "common/waits/sink.h"
#include "lib/perf_format.h"
#include "sections.h"

#define MOST_ROWS 30

/* Only then is it worth looking at every sample a second time. */
bool tells_of_time(const struct perfrig_recording *recording)
{
    for (size_t i = 0; recording && i < recording->event_count; i++) {
        const struct perfrig_sampled_event *event = recording->events[i];

        if (attr_has_mark(event->attr, MARK_TAKES_WAITS) || !strcmp(event->name, OFF_CPU_EVENT) ||
            strstr(event->name, "raw_syscalls:"))
            return true;
    }
    return false;
}

static void add_title(struct page *page, const struct report *report,
                      const struct workload_time *workload)
{
    if (report->workloads.count > 1)
        page_title(page, workload->label, &(struct buffer){0});
}

void draw_why(struct page *page, const struct report *report)
{
    VEC_FOREACH (workload, &report->time->workloads) {
        if (!busy_ns(*workload))
            continue;
        add_title(page, report, *workload);
        draw_findings(page, *workload, report->results);
        draw_time_split(page, *workload);
        draw_running(page, *workload, MOST_ROWS);
        draw_blind_spots(page, *workload);
    }
}

void draw_all_waits(struct page *page, const struct report *report)
{
    VEC_FOREACH (workload, &report->time->workloads) {
        if (!(*workload)->waits.count)
            continue;
        add_title(page, report, *workload);
        draw_waits(page, *workload, MOST_ROWS);
    }
}

void draw_all_syscalls(struct page *page, const struct report *report)
{
    VEC_FOREACH (workload, &report->time->workloads) {
        if (!(*workload)->calls.sums.count)
            continue;
        add_title(page, report, *workload);
        draw_syscalls(page, &(*workload)->calls, false, MOST_ROWS);
        draw_syscalls(page, &(*workload)->calls, true, MOST_ROWS);
    }
}
