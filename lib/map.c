#include "lib/map.h"

#include <string.h>

struct map_entry {
    const void *key; /* NULL in a free entry */
    size_t key_size;
    uint64_t hash;
    void *value;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

static uint64_t hash_bytes(const unsigned char *bytes, size_t size)
{
    uint64_t hash = size;
    uint64_t word;

    for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | bytes[size - 1];
    return mix(hash, word);
}

/* The entry with that key, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, const void *key, size_t size, uint64_t hash)
{
    for (size_t index = hash;; index++) {
        struct map_entry *entry = &map->entries[index & (map->capacity - 1)];

        if (!entry->key ||
            (entry->hash == hash && entry->key_size == size && !memcmp(entry->key, key, size)))
            return entry;
    }
}

static bool grow(struct map *map)
{
    struct map grown = *map;

    grown.capacity = map->capacity ? map->capacity * 2 : 16;
    grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct map_entry *entry = &map->entries[i];

        if (entry->key)
            *probe(&grown, entry->key, entry->key_size, entry->hash) = *entry;
    }
    free(map->entries);
    *map = grown;
    return true;
}

void *map_get(const struct map *map, const void *key, size_t key_size)
{
    return map->count ? probe(map, key, key_size, hash_bytes(key, key_size))->value : NULL;
}

void **map_slot(struct map *map, const void *key, size_t key_size)
{
    if (map->count >= map->capacity / 2 && !grow(map))
        return NULL;

    uint64_t hash = hash_bytes(key, key_size);
    struct map_entry *entry = probe(map, key, key_size, hash);
    if (!entry->key) {
        if (!(entry->key = arena_copy(&map->keys, key, key_size)))
            return NULL;
        entry->key_size = key_size;
        entry->hash = hash;
        map->count++;
    }
    return &entry->value;
}

void map_free(struct map *map)
{
    free(map->entries);
    arena_free(&map->keys);
    *map = (struct map){0};
}
