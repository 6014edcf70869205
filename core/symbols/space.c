#include "symbols/space.h"

#include <string.h>

static size_t first_ending_after(const struct space *space, uint64_t address)
{
    size_t low = 0, high = space->regions.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (space->regions.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool replace(struct space *space, size_t first, size_t last, const struct region *pieces,
                    size_t piece_count)
{
    size_t after = space->regions.count - last;
    size_t total = first + piece_count + after;

    while (space->regions.count < total)
        if (!VEC_PUSH(NULL, &space->regions, (struct region){0}))
            return false;

    struct region *regions = space->regions.items;
    if (after)
        memmove(regions + first + piece_count, regions + last, after * sizeof(*regions));
    if (piece_count)
        memcpy(regions + first, pieces, piece_count * sizeof(*regions));
    space->regions.count = total;
    return true;
}

bool space_map(struct space *space, const struct region *region)
{
    const struct region *old = space->regions.items;
    size_t first = first_ending_after(space, region->start), last = first, count = 0;
    struct region pieces[3];

    if (region->end <= region->start)
        return true;
    while (last < space->regions.count && old[last].start < region->end)
        last++;
    if (first < last && old[first].start < region->start) {
        pieces[count] = old[first];
        pieces[count++].end = region->start;
    }
    if (region->dso)
        pieces[count++] = *region;
    if (first < last && old[last - 1].end > region->end) {
        pieces[count] = old[last - 1];
        pieces[count].offset += region->end - pieces[count].start;
        pieces[count++].start = region->end;
    }
    return replace(space, first, last, pieces, count);
}

bool space_copy(struct space *empty, const struct space *from)
{
    return replace(empty, 0, 0, from->regions.items, from->regions.count);
}

struct region *space_find(const struct space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);

    if (index == space->regions.count || space->regions.items[index].start > address)
        return NULL;
    return &space->regions.items[index];
}

void space_free(struct space *space)
{
    VEC_FREE(&space->regions);
}
