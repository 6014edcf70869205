#include "lib/pair_map.h"

#include <stdlib.h>
#include <string.h>

static void place(struct pair_map *map, size_t index)
{
    const struct pair_key *key = pair_map_at(map, index);
    size_t at = pair_map_hash(key->a, key->b), mask = map->slot_count - 1;

    while (map->slots[at & mask])
        at++;
    map->slots[at & mask] = (uint32_t)index + 1;
}

static bool grow(struct pair_map *map)
{
    size_t slot_count = map->slot_count ? map->slot_count * 2 : 64;
    char *entries = slot_count <= UINT32_MAX / 2
                        ? reallocarray(map->entries, slot_count / 2, map->entry_size)
                        : NULL;

    if (!entries)
        return false;
    map->entries = entries;

    uint32_t *slots = calloc(slot_count, sizeof(*slots));
    if (!slots)
        return false;
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;
    for (size_t i = 0; i < map->count; i++)
        place(map, i);
    return true;
}

void *pair_map_add(struct pair_map *map, uint64_t a, uint64_t b)
{
    if (map->count == map->slot_count / 2 && !grow(map))
        return NULL;

    struct pair_key *key = memset(pair_map_at(map, map->count), 0, map->entry_size);
    *key = (struct pair_key){a, b};
    place(map, map->count++);
    return key;
}

void *pair_map_sorted(const struct pair_map *map, int (*compare)(const void *, const void *))
{
    void **sorted = calloc(map->count + 1, sizeof(*sorted));

    if (!sorted)
        return NULL;
    for (size_t i = 0; i < map->count; i++)
        sorted[i] = pair_map_at(map, i);
    qsort(sorted, map->count, sizeof(*sorted), compare);
    return sorted;
}

void pair_map_free(struct pair_map *map)
{
    free(map->entries);
    free(map->slots);
    *map = (struct pair_map){.entry_size = map->entry_size};
}
