/* What `perfrig compare` found in two sides' profiles: the whole change, and its functions. */
#include "common/results/causes.h"
#include "common/results/pairing.h"
#include "sections.h"

#define MOST_ROWS 20

static void draw_pair(struct page *page, const struct report *report,
                      const struct perfrig_workload *old, const struct perfrig_workload *new)
{
    const struct perfrig_host *host = report->profile.host;
    const struct compared_pair pair = {run_sums_workload(&report->sums, old),
                                       run_sums_workload(&report->sums, new),
                                       report->results->baseline ? "the old results" : old->label,
                                       host->option_number(host, "system"), MOST_ROWS};
    LOCAL_NAMES(events);

    pair_add_events(&pair, report->profile.filter.event, &events);
    page->text.failed |= events.failed;
    VEC_FOREACH (event, &events) {
        buffer_puts(&page->text, "<div class=\"causes\">");

        enum pair_outcome outcome = pair_draw(page, &pair, *event);
        if (outcome == PAIR_COMPARED)
            link_flame_graphs(&page->text, &report->profile, new->label, old->label, *event);
        if (outcome == PAIR_LACKS_NAMES && report->results->compares_recordings)
            add_element(&page->text, "p", "hint",
                        "The flame graphs below cannot match those frames, so they show them as "
                        "new or gone.");
        buffer_puts(&page->text, "</div>");
    }
}

void draw_changes(struct page *page, const struct report *report)
{
    const struct perfrig_results *results = report->results;
    const struct profile_filter *filter = &report->profile.filter;
    /* A results file has only sums, among which a filter cannot choose. */
    bool has_old_sums = results->baseline && !filter->is_set && !filter->has_span;

    if (!results->compares_recordings && !has_old_sums)
        return;
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *new = results->workloads[i];
        const struct perfrig_workload *old = baseline_of(results, new, NULL);

        if (old && profile_filter_takes_workload(filter, new->label))
            draw_pair(page, report, old, new);
    }
}
