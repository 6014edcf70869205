/* Results that own their memory, and grow by runs. */
#ifndef CORE_RESULTS_STORE_H
#define CORE_RESULTS_STORE_H

#include "job/metrics.h"
#include "lib/map.h"
#include "lib/results/format.h"

struct store_workload {
    struct perfrig_workload workload; /* first, so that the results' pointers lead here */
    VEC(const struct perfrig_run *) runs;
    VEC(const struct perfrig_run *) merged;
    /* Those of saved results, whose ratios may be to a file that is no longer at hand. */
    const struct perfrig_summary *const *saved_summaries;
    size_t saved_count;
};

/* A zeroed store is empty. */
struct store {
    struct perfrig_results results;
    struct arena arena;
    struct map texts; /* every run repeats the same few */
    struct map by_label;
    VEC(struct store_workload) workloads;
    string_list warnings;
    struct map has_warning;
    struct metrics *metrics;
    bool metrics_changed; /* the job's differ from those that the runs were saved with */
    bool failed;          /* memory ran out */
};

/* Copies all of the outline but its runs and checks. The job outlives the store. */
struct perfrig_error *store_begin(struct store *store, const struct job *job,
                                  const struct perfrig_results *outline);
/* Copies the run, adding the job's metrics. */
struct perfrig_error *store_add_run(struct store *store, const struct perfrig_run *run,
                                    const struct perfrig_run **kept);
/* Adds a warning, unless the results have it. False without memory. */
bool store_warn(struct store *store, const char *text);
/* Brings the warnings up to date with what the user has been told. */
struct perfrig_error *store_gather_warnings(struct store *store, struct notices *notices);
/* NULL stays NULL. Without memory it sets `failed`. */
const char *store_text(struct store *store, const char *text);
/* With all that it points to. Without memory it sets `failed`. */
void *store_copy(struct store *store, const struct item_type *type, const void *item);
/* Is this section of the job at hand new to the stored job, or different there? */
bool store_section_changed(const struct store *store, const struct job *job, const char *kind,
                           const char *name);
void store_free(struct store *store);

#endif
