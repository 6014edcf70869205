/* How many samples there are, and how much of the truth they cover. */
#include <math.h>

#include "common/results/facts.h"
#include "common/results/overview.h"
#include "lib/human.h"

struct event_sum {
    uint64_t count;
    double period;
    double truth; /* the event's true count; NaN if any run does not know it */
};

static void draw_events(struct page *page, const struct perfrig_workload *workload, bool is_named)
{
    LOCAL_NAMES(events);
    LOCAL_BUFFER(sums);
    LOCAL_GRID(grid);

    for (size_t r = 0; r < workload->run_count; r++) {
        const struct perfrig_sample_totals *samples = workload->runs[r]->samples;

        for (size_t i = 0; samples && i < samples->event_count; i++) {
            const struct perfrig_event_samples *event = samples->events[i];
            struct event_sum *sum =
                buffer_element(&sums, names_add(&events, event->name), sizeof(*sum));

            if (sum) {
                sum->count += event->count;
                sum->period += (double)event->period;
                sum->truth += (double)event->period / event->coverage;
            }
        }
    }
    grid_heading(&grid, STYLE_PLAIN, is_named ? workload->label : "");
    grid_heading(&grid, STYLE_RIGHT, "samples");
    grid_heading(&grid, STYLE_RIGHT, "coverage");
    grid_end_row(&grid);
    for (size_t i = 0; i < events.count && !sums.failed; i++) {
        const struct event_sum *sum = buffer_element(&sums, i, sizeof(*sum));
        double coverage = sum->period / sum->truth;

        grid_cell(&grid, STYLE_PLAIN, names_at(&events, i));
        grid_cell(&grid, STYLE_RIGHT, human_count(sum->count).text);
        grid_cell(&grid, STYLE_RIGHT, isfinite(coverage) ? human_share(coverage).text : "");
        grid_end_row(&grid);
    }
    page->text.failed |= sums.failed;
    page_grid(page, &grid);
}

void overview_samples(struct page *page, const struct perfrig_results *results)
{
    LOCAL_BUFFER(note);

    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];
        struct perfrig_sample_totals sum;

        if (!workload_samples(workload, &sum))
            continue;
        draw_events(page, workload, results->workload_count > 1);
        buffer_puts(&page->text, page->is_markdown ? "\n" : "");
        add_sample_totals(&note, &sum);
        if (workload->run_count > 1)
            buffer_printf(&note, ", in %zu runs", workload->run_count);
        page_note(page, sum.lost || sum.throttled ? STYLE_CAUTION : STYLE_BOLD, "sampling:", &note);
    }
}
