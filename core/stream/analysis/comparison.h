/* One measure of a workload against the same of its baseline. */
#ifndef CORE_STREAM_ANALYSIS_COMPARISON_H
#define CORE_STREAM_ANALYSIS_COMPARISON_H

#include "stream/analysis/series.h"

struct comparison {
    const struct series *series;
    const struct series *baseline;
    bool is_interleaved; /* equal repeats ran in the same round */
    bool is_exact;
    const char *obstacle; /* why they cannot be compared, and then the rest is not set; or NULL */
};

/* Texts go into the arena. */
struct perfrig_error *comparison_prepare(struct arena *arena, const struct measures *measures,
                                         const struct measures *baseline, const char *name,
                                         const char *scope, struct comparison *comparison);
/* Says why a measure has no values to judge; *obstacle is NULL if it has. */
struct perfrig_error *measures_obstacle(struct arena *arena, const struct measures *measures,
                                        const char *name, const char *scope, const char **obstacle);

/*
 * Where the rounds are too few for an interval from pairs, `may_unpair` lets the two sides be taken
 * as independent samples.
 */
struct perfrig_error *comparison_ratio(const struct comparison *comparison,
                                       enum perfrig_statistic statistic, double risk,
                                       bool may_unpair, struct stats_ratio *ratio);
/* For exact measures: an interval that spans every pairing of the values. */
struct perfrig_error *comparison_span(const struct comparison *comparison,
                                      enum perfrig_statistic statistic, struct stats_ratio *ratio);

#endif
