/* A hash table from pairs of numbers to entries of one size, which lie in the order they came. */
#ifndef COMMON_PROFILE_TALLY_H
#define COMMON_PROFILE_TALLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every entry starts with this. */
struct tally_key {
    uint64_t a;
    uint64_t b;
};

struct tally {
    size_t entry_size; /* all that an empty one needs set */
    size_t count;
    char *entries;
    uint32_t *slots; /* an entry's index plus 1, or 0 */
    size_t slot_count;
};

#define TALLY_OF(type) ((struct tally){.entry_size = sizeof(type)})

static inline void *tally_at(const struct tally *tally, size_t index)
{
    return tally->entries + index * tally->entry_size;
}

static inline size_t tally_index(const struct tally *tally, const void *entry)
{
    return (size_t)((const char *)entry - tally->entries) / tally->entry_size;
}

static inline size_t tally_hash(uint64_t a, uint64_t b)
{
    uint64_t mixed = a ^ a >> 29 ^ (b ^ b >> 32) * UINT64_C(0xbf58476d1ce4e5b9);

    return (size_t)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* NULL if absent. */
static inline void *tally_find(const struct tally *tally, uint64_t a, uint64_t b)
{
    for (size_t at = tally_hash(a, b); tally->count; at++) {
        uint32_t slot = tally->slots[at & (tally->slot_count - 1)];

        if (!slot)
            break;

        struct tally_key *key = tally_at(tally, slot - 1);
        if (key->a == a && key->b == b)
            return key;
    }
    return NULL;
}

/* Adds a zeroed entry with a key that is absent, and may move the others. NULL without memory. */
void *tally_add(struct tally *tally, uint64_t a, uint64_t b);

static inline void *tally_get(struct tally *tally, uint64_t a, uint64_t b)
{
    void *entry = tally_find(tally, a, b);

    return entry ? entry : tally_add(tally, a, b);
}

/* Pointers to the entries, in the order of a qsort function; to be freed. NULL without memory. */
void *tally_sorted(const struct tally *tally, int (*compare)(const void *, const void *));
/* Leaves it empty and usable. */
void tally_free(struct tally *tally);

/* For qsort functions. */
static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

#endif
