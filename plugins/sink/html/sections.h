/* The parts of the page. Each adds nothing where the run has nothing for it. */
#ifndef SINK_HTML_SECTIONS_H
#define SINK_HTML_SECTIONS_H

#include "common/profile/profile.h"
#include "common/render/page.h"
#include "timeline.h"

struct report {
    struct profile profile;
    struct timeline timeline;
    const struct perfrig_results *results;
};

/* Each comparison's interval beside its tolerance. */
void draw_comparisons(struct page *page, const struct report *report);
void draw_repeats(struct page *page, const struct report *report);
void draw_plots(struct page *page, const struct report *report);
struct perfrig_error *draw_profiles(struct page *page, const struct report *report);
void draw_flame(struct page *page, const struct profile_series *series, size_t most_frames);
void draw_latencies(struct page *page, struct profile_series *series);
void draw_machine(struct page *page, const struct report *report);
void draw_job(struct page *page, const struct report *report);

#endif
