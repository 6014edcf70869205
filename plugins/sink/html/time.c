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

/* The time of idle threads, and of waits for one another, which the findings leave out. */
static uint64_t left_out_ns(const struct workload_time *workload)
{
    const struct perfrig_time *time = &workload->time;
    uint64_t busy = busy_ns(workload);

    return busy ? time->running_ns + time->runnable_ns + time->blocked_ns - busy : 0;
}

static void add_left_out(struct buffer *text, const struct workload_time *workload)
{
    buffer_printf(text,
                  "%s, which leaves out the %s that threads were idle or waited for the others",
                  human_duration((double)busy_ns(workload)).text,
                  human_duration((double)left_out_ns(workload)).text);
}

void explain_shares(struct buffer *text, const struct report *report,
                    const struct profile_series *series)
{
    VEC_FOREACH (workload, &report->time->workloads) {
        if (!series->has_waits || strcmp((*workload)->label, series->workload) != 0 ||
            !left_out_ns(*workload))
            continue;
        buffer_printf(text,
                      "<p class=\"note shares\"><b class=\"caution\">Idle time counts here.</b> "
                      "These shares are of the %s sampled in all threads. Those under Why are of ",
                      human_duration((double)series->period * series->unit.scale).text);
        add_left_out(text, *workload);
        buffer_puts(text, ". Choose a thread to see it alone.</p>");
    }
}

void explain_summed_time(struct page *page, const struct report *report)
{
    LOCAL_NAMES(events);
    LOCAL_BUFFER(note);

    VEC_FOREACH (workload, &report->time->workloads)
        for (const struct profile_series *series = report->profile.series; series;
             series = series->next)
            if ((*workload)->thread_count > 1 && series->has_waits)
                names_add(&events, series->name);
    VEC_FOREACH (event, &events) {
        buffer_puts(&note, "is summed over the threads, so it can exceed wall_time, which is the "
                           "time from start to end.");
        page_note(page, STYLE_BOLD, *event, &note);
    }
    page->text.failed |= events.failed;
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
        if (left_out_ns(*workload)) {
            buffer_puts(&page->text, "<p class=\"hint\">Shares here and under Waits are of ");
            add_left_out(&page->text, *workload);
            buffer_puts(&page->text, ".</p>");
        }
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
