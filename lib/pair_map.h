/*
 * A hash table from pairs of numbers to entries of one size, which lie in the order they came.
 * Unlike a map it allocates nothing for an entry, so it suits what is looked up for every sample.
 */
#ifndef LIB_PAIR_MAP_H
#define LIB_PAIR_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every entry starts with this. */
struct pair_key {
    uint64_t a;
    uint64_t b;
};

struct pair_map {
    size_t entry_size; /* all that an empty one needs set */
    size_t count;
    char *entries;
    uint32_t *slots; /* an entry's index plus 1, or 0 */
    size_t slot_count;
};

#define PAIR_MAP_OF(type) ((struct pair_map){.entry_size = sizeof(type)})

static inline void *pair_map_at(const struct pair_map *map, size_t index)
{
    return map->entries + index * map->entry_size;
}

static inline size_t pair_map_index(const struct pair_map *map, const void *entry)
{
    return (size_t)((const char *)entry - map->entries) / map->entry_size;
}

static inline size_t pair_map_hash(uint64_t a, uint64_t b)
{
    uint64_t mixed = a ^ a >> 29 ^ (b ^ b >> 32) * UINT64_C(0xbf58476d1ce4e5b9);

    return (size_t)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* NULL if absent. */
static inline void *pair_map_find(const struct pair_map *map, uint64_t a, uint64_t b)
{
    for (size_t at = pair_map_hash(a, b); map->count; at++) {
        uint32_t slot = map->slots[at & (map->slot_count - 1)];

        if (!slot)
            break;

        struct pair_key *key = pair_map_at(map, slot - 1);
        if (key->a == a && key->b == b)
            return key;
    }
    return NULL;
}

/* Adds a zeroed entry with a key that is absent, and may move the others. NULL without memory. */
void *pair_map_add(struct pair_map *map, uint64_t a, uint64_t b);

static inline void *pair_map_get(struct pair_map *map, uint64_t a, uint64_t b)
{
    void *entry = pair_map_find(map, a, b);

    return entry ? entry : pair_map_add(map, a, b);
}

/* Pointers to the entries, in the order of a qsort function; to be freed. NULL without memory. */
void *pair_map_sorted(const struct pair_map *map, int (*compare)(const void *, const void *));
/* Leaves it empty and usable. */
void pair_map_free(struct pair_map *map);

/* For qsort functions. */
static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

#endif
