/* What several sinks work out from results. */
#ifndef COMMON_RESULTS_FACTS_H
#define COMMON_RESULTS_FACTS_H

#include "common/render/write.h"
#include "lib/results/format.h"

/* A figure of the run itself, such as wall_time, in the form of a count. */
struct usage {
    struct perfrig_count counts[RUN_MEASURE_COUNT];
    size_t count;
};

struct usage usage_of(const struct perfrig_run *run);
bool count_has_value(const struct perfrig_count *count);
/* Exactly, where it is an integer. It must have a value. */
void add_count_value(struct buffer *text, const struct perfrig_count *count);
/* Its name, or its event where that is the name with a :u that perfrig had to add. */
const char *count_shown_name(const struct perfrig_count *count);
bool scope_is_total(const char *scope);

/* How often it was run. Ranks are not repeats. */
size_t workload_repeats(const struct perfrig_workload *workload);
/* Whether it failed, timed out or was interrupted; and that in words: "exited with status 7". */
bool run_went_wrong(const struct perfrig_run *run);
/* For a format that cannot mark a figure as partial. Warns if the answer is no. */
bool workload_may_be_published(const struct perfrig_host *host,
                               const struct perfrig_results *results,
                               const struct perfrig_workload *workload);
void add_run_fault(struct buffer *text, const struct perfrig_run *run);

/* "sort, run 3, rank 2", less what there is only one of; "the workload" if that is everything. */
void add_run_name(struct buffer *text, const struct perfrig_results *results,
                  const struct perfrig_workload *workload, const struct perfrig_run *run);

/* Its command, if that runs the same after `--` on a command line; else NULL. */
const char *plain_command(const struct perfrig_results *results,
                          const struct perfrig_workload *workload);

/* Summed over the workload's runs, without `events`. False if none of them sampled. */
bool workload_samples(const struct perfrig_workload *workload, struct perfrig_sample_totals *sum);
/* "1,200 samples, 30 lost (2.4%), throttled 2 times" */
void add_sample_totals(struct buffer *text, const struct perfrig_sample_totals *totals);

/* An `open` for sinks whose only state is the host. */
struct perfrig_error *open_stateless(const struct perfrig_host *host, void **self);

#endif
