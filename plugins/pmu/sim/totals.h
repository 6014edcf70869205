/* Adds up the files that Valgrind left for each process of a command. */
#ifndef SIM_TOTALS_H
#define SIM_TOTALS_H

#include <perfrig/pmu.h>

#include "columns.h"

#define LOG_PREFIX "log."
#define COUNTS_PREFIX "counts."

struct valgrind_totals {
    uint64_t sums[COLUMN_COUNT];
    uint64_t columns; /* a bit for each that every file had */
    size_t processes;
    size_t programs; /* processes that began by exec; the others are copies of their parents */
    size_t finished; /* processes that left their counts */
    size_t parts;    /* files of counts that a process wrote before it forked */
};

/* Also gives the pass its counts by function, if it takes them. */
struct perfrig_error *valgrind_totals_read(const struct perfrig_host *host,
                                           const struct perfrig_pass *pass,
                                           struct valgrind_totals *totals);

#endif
