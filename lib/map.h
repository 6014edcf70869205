/* A hash table from byte strings to pointers. A zeroed map is empty. */
#ifndef LIB_MAP_H
#define LIB_MAP_H

#include "lib/arena.h"

struct map {
    struct map_entry *entries;
    size_t count;
    size_t capacity;
    struct arena keys;
};

/* NULL if absent. */
void *map_get(const struct map *map, const void *key, size_t key_size);
/* The key's value, added as NULL if absent; valid until the next addition. NULL without memory. */
void **map_slot(struct map *map, const void *key, size_t key_size);
void map_free(struct map *map);

#endif
