#include "common/waits/sink.h"

#include "common/results/overview.h"
#include "lib/human.h"

#define UNCLEAR_SHARE 10 /* less than one part in so many is not worth a line */

void draw_caution(struct page *page, const char *lead, const char *words)
{
    LOCAL_BUFFER(note);

    buffer_puts(&note, words);
    page_note(page, STYLE_CAUTION, lead, &note);
}

void draw_blind_spots(struct page *page, const struct workload_time *workload)
{
    LOCAL_BUFFER(note);

    if (reason_ns(workload, "futex") > busy_ns(workload) / UNCLEAR_SHARE)
        draw_caution(page, "Not seen:",
                     "whether the waits on a futex were for locks or conditions. `-s "
                     "sampling.stacks.callchain=dwarf` shows where they were.");
    if (workload->lost) {
        buffer_printf(
            &note,
            "%s samples. Times by function, reason and call are lower bounds; enlarge `buffer`.",
            human_count(workload->lost).text);
        page_note(page, STYLE_CAUTION, "Lost:", &note);
    } else if (workload->has_time && !workload->time.has_wake_ups) {
        draw_caution(page, "Not seen:",
                     geteuid()
                         ? "wake-ups, which need root. A thread counts as blocked until it runs."
                         : "wake-ups by timers, devices and other processes. After those, a thread "
                           "counts as blocked until it runs.");
    }
}

struct perfrig_error *waits_sink_write(const struct waits_report *report,
                                       const struct perfrig_results *results, workload_draw_fn draw)
{
    const struct perfrig_host *host = report->profile.host;
    struct page page = {.output = *host->output->info(host)};
    LOCAL_BUFFER(detail);

    buffer_puts(&page.text, results->origin->is_live ? "\n" : "");
    if (results->workload_count == 1)
        overview_title(&page, results);
    VEC_FOREACH (workload, &report->workloads) {
        if (results->workload_count > 1)
            page_title(&page, (*workload)->label, &detail);
        draw(&page, report, *workload, results);
    }
    overview_checks(&page, results);
    overview_faults(&page, results);
    page_gap(&page);

    struct perfrig_error *error = buffer_write(&page.text, host);
    buffer_free(&page.text);
    return error;
}
