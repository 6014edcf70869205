#include "common/profile/tally.h"

#include <stdlib.h>
#include <string.h>

static void place(struct tally *tally, size_t index)
{
    const struct tally_key *key = tally_at(tally, index);
    size_t at = tally_hash(key->a, key->b), mask = tally->slot_count - 1;

    while (tally->slots[at & mask])
        at++;
    tally->slots[at & mask] = (uint32_t)index + 1;
}

static bool grow(struct tally *tally)
{
    size_t slot_count = tally->slot_count ? tally->slot_count * 2 : 64;
    char *entries = slot_count <= UINT32_MAX / 2
                        ? reallocarray(tally->entries, slot_count / 2, tally->entry_size)
                        : NULL;

    if (!entries)
        return false;
    tally->entries = entries;

    uint32_t *slots = calloc(slot_count, sizeof(*slots));
    if (!slots)
        return false;
    free(tally->slots);
    tally->slots = slots;
    tally->slot_count = slot_count;
    for (size_t i = 0; i < tally->count; i++)
        place(tally, i);
    return true;
}

void *tally_add(struct tally *tally, uint64_t a, uint64_t b)
{
    if (tally->count == tally->slot_count / 2 && !grow(tally))
        return NULL;

    struct tally_key *key = memset(tally_at(tally, tally->count), 0, tally->entry_size);
    *key = (struct tally_key){a, b};
    place(tally, tally->count++);
    return key;
}

void *tally_sorted(const struct tally *tally, int (*compare)(const void *, const void *))
{
    void **sorted = calloc(tally->count + 1, sizeof(*sorted));

    if (!sorted)
        return NULL;
    for (size_t i = 0; i < tally->count; i++)
        sorted[i] = tally_at(tally, i);
    qsort(sorted, tally->count, sizeof(*sorted), compare);
    return sorted;
}

void tally_free(struct tally *tally)
{
    free(tally->entries);
    free(tally->slots);
    *tally = (struct tally){.entry_size = tally->entry_size};
}
