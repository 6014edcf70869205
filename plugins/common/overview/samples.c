/* How many samples there are, and how much of the truth they cover. */
#include <math.h>

#include "common/facts.h"
#include "common/human.h"
#include "common/overview/overview.h"

struct event_sum {
    uint64_t count;
    double period;
    double truth; /* the event's true count; NaN if any run does not know it */
};

static void draw_events(struct page *page, const struct perfrig_workload *workload)
{
    LOCAL_NAMES(events);
    LOCAL_TEXT(sums);
    LOCAL_TEXT(note);
    LOCAL_TEXT(lead);

    for (size_t r = 0; r < workload->run_count; r++) {
        const struct perfrig_sample_totals *samples = workload->runs[r]->samples;

        for (size_t i = 0; samples && i < samples->event_count; i++) {
            const struct perfrig_event_samples *event = samples->events[i];
            struct event_sum *sum =
                text_element(&sums, names_add(&events, event->name), sizeof(*sum));

            if (sum) {
                sum->count += event->count;
                sum->period += (double)event->period;
                sum->truth += (double)event->period / event->coverage;
            }
        }
    }
    for (size_t i = 0; i < events.count && !sums.failed; i++) {
        const struct event_sum *sum = text_element(&sums, i, sizeof(*sum));

        lead.length = 0;
        text_printf(&lead, "%s:", names_at(&events, i));
        text_printf(&note, "%s sample%s", human_count(sum->count).text, sum->count == 1 ? "" : "s");
        if (isfinite(sum->period / sum->truth))
            text_printf(&note, ", covering %s of its count",
                        human_share(sum->period / sum->truth).text);
        page_note(page, STYLE_PLAIN, text_string(&lead), &note);
    }
    page->text.failed |= sums.failed || lead.failed;
}

void overview_samples(struct page *page, const struct perfrig_results *results)
{
    LOCAL_TEXT(note);

    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];
        struct perfrig_sample_totals sum;

        if (!workload_samples(workload, &sum))
            continue;
        page_gap(page);
        if (results->workload_count > 1)
            text_printf(&note, "%s: ", workload->label);
        add_sample_totals(&note, &sum);
        if (workload->run_count > 1)
            text_printf(&note, ", in %zu runs", workload->run_count);
        page_note(page, sum.lost || sum.throttled ? STYLE_CAUTION : STYLE_BOLD, "sampling:", &note);
        draw_events(page, workload);
    }
}
