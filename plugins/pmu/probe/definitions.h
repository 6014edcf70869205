/*
 * Probes as events of tracefs. Those of the kernel's uprobe and kprobe PMUs need no removing, but
 * cannot be inherited: each new task would read the path from its parent's memory, and fail to
 * start.
 */
#ifndef PMU_PROBE_DEFINITIONS_H
#define PMU_PROBE_DEFINITIONS_H

#include <sys/types.h>

#include "binary.h"
#include "common/pmu/tracefs.h"

struct definitions {
    struct tracefs tracefs;
    int fd;         /* holds the lock that tells that the group is in use; -1 before the first */
    unsigned group; /* its number, and the byte that is locked */
    unsigned count;
    pid_t cleaner;
};

/* Finds tracefs, and says why it would take no such probe. */
struct perfrig_error *definitions_check(struct definitions *definitions, bool is_in_kernel);
/* Makes one tracepoint that fires at all the sites, of the open file or else of the kernel. */
struct perfrig_error *definitions_add(struct definitions *definitions, int file_fd,
                                      const struct sites *sites, uint64_t *id);
/* Removes them all. */
void definitions_close(struct definitions *definitions);

#endif
