/* Results for people to read: the parts from which the table and markdown sinks make a page. */
#ifndef COMMON_RESULTS_OVERVIEW_H
#define COMMON_RESULTS_OVERVIEW_H

#include "common/render/page.h"
#include "common/results/figures.h"

/* What was run, and how often. */
void overview_title(struct page *page, const struct perfrig_results *results);
/* The tables of figures, and why some are missing. */
void overview_figures(struct page *page, const struct perfrig_results *results);
void overview_ranks(struct page *page, const struct perfrig_results *results);
void overview_samples(struct page *page, const struct perfrig_results *results);
void overview_checks(struct page *page, const struct perfrig_results *results);
/* For a reader who works a check's change out from the medians, and gets another. */
void overview_estimates(struct page *page, const struct perfrig_results *results);
/* Runs that went wrong, and whether the results are incomplete. */
void overview_faults(struct page *page, const struct perfrig_results *results);
void overview_warnings(struct page *page, const struct perfrig_results *results);

#endif
