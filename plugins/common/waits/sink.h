/* What the sinks why, waits and syscalls have in common: a page for each workload. */
#ifndef COMMON_WAITS_SINK_H
#define COMMON_WAITS_SINK_H

#include "common/profile/sink.h"
#include "common/waits/report.h"

#define WAITS_SINK_CALLBACKS                                                                       \
    .size = sizeof(struct perfrig_sink),                                                           \
    .flags = PERFRIG_SINK_FOR_PEOPLE | PERFRIG_SINK_APPENDABLE, .begin = profile_sink_begin,       \
    .begin_run = waits_report_begin_run, .samples = waits_report_samples,                          \
    .records = waits_report_records, .end_run = waits_report_end_run

typedef void (*workload_draw_fn)(struct page *page, const struct waits_report *report,
                                 struct workload_time *workload,
                                 const struct perfrig_results *results);

/* Draws each workload under its title, and writes the page. */
struct perfrig_error *waits_sink_write(const struct waits_report *report,
                                       const struct perfrig_results *results,
                                       workload_draw_fn draw);
/* What was lost, or could not be told apart. */
void draw_blind_spots(struct page *page, const struct workload_time *workload);
void draw_caution(struct page *page, const char *lead, const char *words);

#endif
