/* The memory sink's state: the samples' accesses, grouped in several ways at once. */
#ifndef SINK_MEMORY_TABLES_H
#define SINK_MEMORY_TABLES_H

#include "common/profile/profile.h"
#include "sharing.h"

/* The first three are also what a row of the others is described by. */
enum grouping {
    BY_LEVEL,
    BY_TLB,
    BY_PAGE_SIZE,
    BY_FUNCTION,
    BY_DATA_PAGE,
    BY_PHYSICAL_PAGE,
    GROUPINGS
};
#define TRAITS BY_FUNCTION

/* A group has a histogram for each latency, then for each trait. */
#define HISTOGRAMS_OF_GROUP (PROFILE_LATENCY_KINDS + TRAITS)

struct group {
    struct pair_key key;
    const struct perfrig_symbol *symbol;
    uint64_t value; /* an address, a page size, or the index of its words plus 1 */
    uint64_t samples;
    const struct profile_series *series;
    int32_t pid;
    uint8_t grouping;
    bool is_shown;
};

struct memory {
    struct profile profile;
    struct pair_map groups;
    struct histograms histograms;
    struct pair_map sources; /* the words for each data_src */
    struct names words;
    struct sharing sharing;
};

static inline uint64_t histogram_owner(const struct memory *memory, const struct group *group,
                                       size_t which)
{
    return pair_map_index(&memory->groups, group) * HISTOGRAMS_OF_GROUP + which;
}

struct perfrig_error *memory_end(void *self, const struct perfrig_results *results);

#endif
