/* The parts of a results file that take one line each. docs/results.md describes them. */
#ifndef SINK_JSON_ITEMS_H
#define SINK_JSON_ITEMS_H

#include "common/render/document.h"

json_t *host_item(const struct perfrig_origin *origin);
json_t *start_item(const struct perfrig_origin *origin);
/* The members of a run that say where it ran, how it ended and what it used. */
json_t *run_outcome_item(const struct perfrig_run *run);
json_t *section_item(const struct perfrig_section *section);
json_t *params_item(const struct perfrig_workload *workload);
json_t *count_item(const struct perfrig_count *count);
json_t *metric_item(const struct perfrig_metric *metric);
json_t *interval_item(const struct perfrig_interval *interval);
json_t *region_item(const struct perfrig_region *region);
json_t *samples_item(const struct perfrig_sample_totals *samples);
json_t *summary_item(const struct perfrig_summary *summary);
json_t *spread_item(const struct perfrig_spread *spread);
json_t *check_item(const struct perfrig_check *check);

#endif
