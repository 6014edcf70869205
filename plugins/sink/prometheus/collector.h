/* Turns what a sink is given into time series. Users' names are labels, never metric names. */
#ifndef SINK_PROMETHEUS_COLLECTOR_H
#define SINK_PROMETHEUS_COLLECTOR_H

#include "series.h"

/* A zeroed one is empty. Out of memory, series.failed is set. */
struct collector {
    struct series_set series;
    struct buffer run_labels;
    struct buffer labels; /* scratch */
};

void collector_begin_run(struct collector *collector, const struct perfrig_run *run,
                         bool is_sampled);
void collector_interval(struct collector *collector, const struct perfrig_interval *interval);
/* Adds to those of the run. */
void collector_samples(struct collector *collector, uint64_t count, uint64_t lost,
                       uint64_t throttled);
void collector_end_run(struct collector *collector, const struct perfrig_run *run);
void collector_checks(struct collector *collector, const struct perfrig_results *results);
/* Sets the time of the last update to now. */
void collector_stamp(struct collector *collector);
void collector_free(struct collector *collector);

#endif
