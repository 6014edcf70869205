#include "lib/vec.h"

#include <string.h>

bool vec_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    size_t larger = count ? count * 2 : 2;
    void *old;

    memcpy(&old, items, sizeof(old));
    void *grown =
        arena ? arena_alloc(arena, larger, item_size) : reallocarray(old, larger, item_size);
    if (!grown)
        return false;
    if (arena && count)
        memcpy(grown, old, count * item_size);
    memcpy(items, &grown, sizeof(grown));
    *capacity = larger;
    return true;
}
