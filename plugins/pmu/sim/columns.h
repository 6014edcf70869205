/* The columns of counts in Valgrind's files. A set of them has a bit for each. */
#ifndef SIM_COLUMNS_H
#define SIM_COLUMNS_H

#include <stddef.h>
#include <stdint.h>

#define MOST_COLUMNS 32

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

struct columns {
    enum column order[MOST_COLUMNS]; /* COLUMN_COUNT for one that is not known */
    size_t count;
    uint64_t present;
};

/* From the words after "events:", which it cuts up. */
struct columns columns_named(char *names);
void columns_add(const struct columns *columns, char *numbers, uint64_t sums[static COLUMN_COUNT]);
uint64_t columns_sum(const uint64_t sums[static COLUMN_COUNT], uint64_t wanted);

#endif
