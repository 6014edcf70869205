/* The jit-PID.dump files in which JIT compilers log the code that they make. */
#ifndef CORE_SYMBOLS_JITDUMP_H
#define CORE_SYMBOLS_JITDUMP_H

#include <stdio.h>

#include "lib/pair_map.h"
#include "symbols/table.h"

/* A zeroed one has read nothing. */
struct jitdump {
    struct table table;    /* a function's rank is the time at which it came, or 0 */
    struct pair_map names; /* of the loads by their number, for the moves */
    uint64_t offset;       /* of the next record */
    uint64_t start_ns;
    bool has_monotonic_times;
};

/* Reads the whole records that are new. Gives 0, ENOEXEC if it is no such file, or ENOMEM. */
int jitdump_read(struct jitdump *dump, FILE *file, uint64_t size);
void jitdump_free(struct jitdump *dump);

#endif
