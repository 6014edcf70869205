/* Turns what a sink is given into time series. Users' names are labels, never metric names. */
#ifndef SINK_PROMETHEUS_TALLY_H
#define SINK_PROMETHEUS_TALLY_H

#include "series.h"

/* A zeroed one is empty. Out of memory, series.failed is set. */
struct tally {
    struct series_set series;
    struct buffer run_labels;
    struct buffer labels; /* scratch */
};

void tally_begin_run(struct tally *tally, const struct perfrig_run *run, bool is_sampled);
void tally_interval(struct tally *tally, const struct perfrig_interval *interval);
/* Adds to those of the run. */
void tally_samples(struct tally *tally, uint64_t count, uint64_t lost, uint64_t throttled);
void tally_end_run(struct tally *tally, const struct perfrig_run *run);
void tally_checks(struct tally *tally, const struct perfrig_results *results);
/* Sets the time of the last update to now. */
void tally_stamp(struct tally *tally);
void tally_free(struct tally *tally);

#endif
