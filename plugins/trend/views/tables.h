/* The parts of a trend that people read, on a page of any kind. */
#ifndef TREND_TABLES_H
#define TREND_TABLES_H

#include "common/render/page.h"
#include "lib/trend.h"

void draw_heading(struct page *page, const struct trend *trend);
void draw_changes(struct page *page, const struct trend *trend);
void draw_measures(struct page *page, const struct trend *trend);
/* The machines, and other methods of measuring. Nothing if all was measured alike. */
void draw_conditions(struct page *page, const struct trend *trend);
void draw_skipped(struct page *page, const struct trend *trend);

/* Its measure, and its scope unless that is the total. */
void add_series_name(struct buffer *text, const struct trend_series *series);
/* "#12 commit=1a2b", or with its file's name if it has no tags. */
void add_result_name(struct buffer *text, const struct trend_result *result);
void add_quantity(struct buffer *text, double value, const char *unit);
/* "+5.1%"; "up" or "down" where there is no ratio. */
void add_change_size(struct buffer *text, const struct trend_change *change);
bool change_is_worse(const struct trend_series *series, const struct trend_change *change);
/* Whether a point is the first since the method changed. */
bool starts_method(const struct trend_series *series, const struct trend_point *point);

#endif
