/* A store's values, gathered by measure over each workload's repeats. */
#ifndef CORE_STREAM_ANALYSIS_SERIES_H
#define CORE_STREAM_ANALYSIS_SERIES_H

#include "results/store.h"
#include "stats/stats.h"

struct series {
    const char *name;
    const char *scope;
    const char *unit;
    const char *event;  /* what was counted; NULL for a measure that is no event */
    const char *reason; /* why a run had no value; NULL if all had one */
    uint32_t better;
    uint32_t status;
    bool is_exact;
    bool is_hidden; /* for expressions only */
    VEC(double) values;
    VEC(uint32_t) repeats; /* of each value */
    const struct perfrig_run *last_run;
};

/* All the series of one workload. */
struct measures {
    struct store *store;
    const struct perfrig_workload *workload;
    size_t run_count; /* of those that the values come from */
    bool is_partial;  /* they were all interrupted */
    VEC(struct series *) series;
    struct map by_key;
};

/* A store as it was when gathered. A zeroed one is empty. */
struct dataset {
    struct arena arena;
    VEC(struct measures) workloads;
};

struct perfrig_error *dataset_gather(struct dataset *dataset, struct store *store);
void dataset_free(struct dataset *dataset);
/* The workload that the selector `name` pairs with `other`, or NULL. */
const struct measures *dataset_find(const struct dataset *dataset, const char *name,
                                    const struct perfrig_workload *other);
/* True of a single workload, and of a sweep of one. */
bool dataset_has_one_name(const struct dataset *dataset);
/* What stands in another job's dataset for a workload of `own`, or NULL. */
const struct measures *dataset_counterpart(const struct dataset *dataset, const struct dataset *own,
                                           const struct perfrig_workload *workload);

/* NULL if no run has it. */
const struct series *measures_find(const struct measures *measures, const char *name,
                                   const char *scope);
struct perfrig_error *series_summarise(const struct series *series, double risk,
                                       struct stats_summary *summary);
/* These take a series that has values. Where higher is better, p90 is the 10th percentile. */
struct perfrig_error *series_p90(const struct series *series, enum perfrig_direction better,
                                 double risk, struct stats_quantile *p90);
struct perfrig_error *series_statistic(const struct series *series, enum perfrig_direction better,
                                       enum perfrig_statistic statistic, double *value);

#endif
