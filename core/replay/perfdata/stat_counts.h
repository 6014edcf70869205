/* The counts in a file from `perf stat record`. */
#ifndef CORE_REPLAY_PERFDATA_STAT_COUNTS_H
#define CORE_REPLAY_PERFDATA_STAT_COUNTS_H

#include "replay/perfdata/part.h"

/* Of events, times CPUs or threads. */
#define STAT_COUNTER_LIMIT (1 << 20)

struct stat_counts;

/* The part has had its prelude read, and outlives the counts. */
struct perfrig_error *stat_counts_open(struct part *part, struct stat_counts **counts);
void stat_counts_close(struct stat_counts *counts);
/*
 * Reads on to the end of the next interval, which lasts until the next call. It is NULL at the end.
 * Damage is PERFRIG_BAD_INPUT.
 */
struct perfrig_error *stat_counts_next(struct stat_counts *counts,
                                       const struct perfrig_interval **interval);
/* Gives the run the counts and the time of every whole round of readings so far. */
struct perfrig_error *stat_counts_fill_run(struct stat_counts *counts, struct perfrig_run *run);

#endif
