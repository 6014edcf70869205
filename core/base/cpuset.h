/* Sets of CPU numbers. A zeroed set is empty. */
#ifndef CORE_BASE_CPUSET_H
#define CORE_BASE_CPUSET_H

#include "base/error.h"
#include "lib/buffer.h"

#define CPUSET_LIMIT 8192

struct cpuset {
    uint64_t words[CPUSET_LIMIT / 64];
};

/* Parses "0-3,8"; "" is the empty set. */
struct perfrig_error *cpuset_parse(const char *text, struct cpuset *set);
void cpuset_format(const struct cpuset *set, struct buffer *text);
void cpuset_add(struct cpuset *set, int cpu);
bool cpuset_has(const struct cpuset *set, int cpu);
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);
bool cpuset_equal(const struct cpuset *a, const struct cpuset *b);
size_t cpuset_count(const struct cpuset *set);
/* The first CPU above `after`, or -1. */
int cpuset_next(const struct cpuset *set, int after);

#define CPUSET_FOREACH(cpu, set)                                                                   \
    for (int cpu = cpuset_next(set, -1); cpu >= 0; cpu = cpuset_next(set, cpu))

#endif
