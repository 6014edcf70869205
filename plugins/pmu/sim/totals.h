/* Adds up the files that Valgrind left for each process of a command. */
#ifndef SIM_TOTALS_H
#define SIM_TOTALS_H

#include <perfrig/plugin.h>

#define LOG_PREFIX "log."
#define COUNTS_PREFIX "counts."

enum column {
    FETCHES,
    FETCH_L1_MISSES,
    FETCH_LAST_MISSES,
    READS,
    READ_L1_MISSES,
    READ_LAST_MISSES,
    WRITES,
    WRITE_L1_MISSES,
    WRITE_LAST_MISSES,
    CONDITIONAL_BRANCHES,
    CONDITIONAL_MISSES,
    INDIRECT_BRANCHES,
    INDIRECT_MISSES,
    COLUMN_COUNT
};

struct valgrind_totals {
    uint64_t sums[COLUMN_COUNT];
    uint64_t columns; /* a bit for each that every file had */
    size_t processes;
    size_t programs; /* processes that began by exec; the others are copies of their parents */
    size_t finished; /* processes that left their counts */
    size_t parts;    /* files of counts that a process wrote before it forked */
};

struct perfrig_error *valgrind_totals_read(const struct perfrig_host *host, const char *folder,
                                           struct valgrind_totals *totals);

#endif
