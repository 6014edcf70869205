/* What the kernel has charged to processes. */
#ifndef CORE_PROCESS_USAGE_H
#define CORE_PROCESS_USAGE_H

#include <sys/resource.h>

#include "process/procfs.h"

struct usage {
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t max_rss_bytes;
    uint64_t minor_faults;
};

static inline uint64_t usage_cpu_ns(const struct usage *usage)
{
    return usage->user_ns + usage->system_ns;
}

/* Adds a process that was waited for. */
void usage_add_ended(struct usage *usage, const struct rusage *ended);
/* The kernel knows the sum of the two times exactly, but their shares only in ticks. */
void usage_add_time(struct usage *usage, uint64_t cpu_ns, uint64_t user_ns, uint64_t system_ns);
/*
 * Adds the times and faults of this process's descendants, and of the children that they have
 * waited for. The times may be short by *rounding_ns. False if they could not be listed.
 */
bool usage_add_descendants(struct usage *usage, uint64_t *rounding_ns);

#endif
