/* Evaluates a job's metrics over the counts of a run, an interval or a sink's own. */
#ifndef CORE_JOB_METRICS_H
#define CORE_JOB_METRICS_H

#include "job/job.h"
#include "job/metric_scopes.h"

/* One thread at a time may use it. What a call gives lasts until the next call. */
struct metrics;

/* The job outlives it. */
struct perfrig_error *metrics_open(const struct job *job, struct metrics **metrics);
void metrics_close(struct metrics *metrics);

/*
 * Gives the metrics of each scope, in the job's order; those that the run brings stay as they are.
 * Among several scopes, one that has none of a metric's events does not get that metric.
 */
struct perfrig_error *metrics_evaluate(struct metrics *metrics, const struct metric_input *input,
                                       metric_list *found);
/* Any expression, such as a trigger, over the counts and metrics of the scope "total". */
struct perfrig_error *metrics_evaluate_expr(struct metrics *metrics,
                                            const struct metric_input *input,
                                            const struct expr *expr, struct expr_value *value);

/* NULL if the job has no such metric. */
const struct job_metric *metrics_find(const struct metrics *metrics, const char *name);
/* The names that an `expr` metric rests on in the end, through other metrics; else NULL. */
const string_list *metrics_operands(const struct metrics *metrics, const char *name);

/* NaN where the run does not know. */
double run_seconds(const struct perfrig_run *run);

#endif
