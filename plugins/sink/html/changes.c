/* What `perfrig compare` found in two sides' profiles: the whole change, and its functions. */
#include "common/results/causes.h"
#include "common/results/pairing.h"
#include "sections.h"

#define MOST_ROWS 20

static void draw_event(struct page *page, const struct report *report,
                       const struct perfrig_workload *old, const struct perfrig_workload *new,
                       const char *event)
{
    const struct perfrig_host *host = report->profile.host;
    CLEANUP(changes_free)
    struct changes changes = {.keeps_in_place = host->option_number(host, "system")};
    bool is_of_file = report->results->baseline;
    LOCAL_BUFFER(title);
    LOCAL_BUFFER(detail);

    if (!changes_add_runs(&changes, SIDE_OLD, old, event) ||
        !changes_add_runs(&changes, SIDE_NEW, new, event)) {
        page->text.failed = true;
        return;
    }

    const char *obstacle = changes_obstacle(&changes);
    if (!obstacle && !changes_find(&changes)) {
        page->text.failed = true;
        return;
    }
    if (obstacle)
        buffer_printf(&detail, "not compared: %s", obstacle);
    else
        changes_add_basis(&changes, &detail);
    buffer_printf(&title, "%s against %s, %s", new->label,
                  is_of_file ? "the old results" : old->label, event);
    page->text.failed |= title.failed;
    buffer_puts(&page->text, "<div class=\"causes\">");
    page_title(page, buffer_text(&title), &detail);
    if (!obstacle) {
        changes_draw(page, &changes, MOST_ROWS);
        link_flame_graphs(&page->text, &report->profile, new->label, old->label, event);
    }
    buffer_puts(&page->text, "</div>");
}

static void draw_pair(struct page *page, const struct report *report, struct perfrig_workload old,
                      struct perfrig_workload new)
{
    const char *wanted = report->profile.filter.event;
    LOCAL_NAMES(events);

    for (size_t i = 0; i < new.run_count; i++)
        for (size_t k = 0; k < new.runs[i]->profile_count; k++)
            names_add(&events, new.runs[i]->profiles[k]->event);
    page->text.failed |= events.failed;
    VEC_FOREACH (event, &events)
        if (!wanted || !strcmp(wanted, *event))
            draw_event(page, report, &old, &new, *event);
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
            draw_pair(page, report, sides_workload(&report->sides, old),
                      sides_workload(&report->sides, new));
    }
}
