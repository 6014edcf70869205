/* The parts of the page. Each adds nothing where the run has nothing for it. */
#ifndef SINK_HTML_SECTIONS_H
#define SINK_HTML_SECTIONS_H

#include "chart.h"
#include "common/profile/profile.h"
#include "common/profile/run_sums.h"
#include "common/render/page.h"
#include "slices.h"
#include "timeline.h"

struct report {
    struct profile profile;
    struct slicer slicer;
    struct timeline timeline;
    /* Of two recordings. The host would make them for any run, and so cost other pages time. */
    struct run_sums sums;
    struct profile sums_filter; /* it has no parts */
    struct waits_report *time;
    bool follows_time;       /* in this run */
    struct names workloads;  /* their labels, in the order of the results */
    struct names recordings; /* their paths */
    const struct perfrig_results *results;
};

void draw_verdict(struct page *page, const struct report *report);
void draw_checks(struct page *page, const struct report *report);
void draw_changes(struct page *page, const struct report *report);
bool tells_of_time(const struct perfrig_recording *recording);
void draw_why(struct page *page, const struct report *report);
/* What the shares of a profile with waits are of, where those of the findings are of less. */
void explain_shares(struct buffer *text, const struct report *report,
                    const struct profile_series *series);
void explain_summed_time(struct page *page, const struct report *report);
void draw_all_waits(struct page *page, const struct report *report);
void draw_all_syscalls(struct page *page, const struct report *report);
void draw_sweeps(struct page *page, const struct report *report);
void draw_regions(struct page *page, const struct report *report);
void draw_repeats(struct page *page, const struct report *report);
void draw_plots(struct page *page, const struct report *report);
struct perfrig_error *draw_profiles(struct page *page, const struct report *report);
void draw_latencies(struct page *page, struct profile_series *series);
void draw_machine(struct page *page, const struct report *report);
void draw_job(struct page *page, const struct report *report);

/* What the sections share. */

/* The order in which checks are told. */
enum gravity {
    GRAVITY_FAILED,
    GRAVITY_FATAL, /* undecided, and that fails the job */
    GRAVITY_DOUBTFUL,
    GRAVITY_PASSED,
};

enum gravity gravity_of(const struct perfrig_check *check);
/* Adds nothing unless the check has a ratio. Returns the parts that it drew, for the key. */
unsigned draw_comparison(struct buffer *text, const struct perfrig_check *check);
void draw_comparison_key(struct buffer *text, unsigned parts);
/*
 * A link to the differential flame graph, if the page has both sides; the event may be NULL. The
 * page opens on the first, and the scripts link the functions of a table beside it.
 */
void link_flame_graphs(struct buffer *text, const struct profile *profile, const char *workload,
                       const char *baseline, const char *event);
void add_badges(struct buffer *text, const struct perfrig_results *results);
/* The N of its class cN, which is the same in every section. */
static inline size_t workload_colour(const struct report *report, const char *label)
{
    return names_find(&report->workloads, label) % CHART_COLOURS;
}

#endif
