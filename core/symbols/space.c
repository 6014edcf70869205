#include "symbols/space.h"

#include <search.h>
#include <string.h>

/* Disjoint regions. Most children exec before they map anything, so they share their parent's. */
struct region_set {
    void *tree;
    size_t users;
};

static int by_place(const void *left, const void *right)
{
    const struct region *a = left, *b = right;

    return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct region *overlapping(const struct region_set *set, uint64_t start, uint64_t end)
{
    struct region key = {.start = start, .end = end};
    struct region **found = set && start < end ? tfind(&key, &set->tree, by_place) : NULL;

    return found ? *found : NULL;
}

static bool insert(struct region_set *set, const struct region *region)
{
    if (region->end <= region->start)
        return true;

    struct region *copy = malloc(sizeof(*copy));
    if (copy && tsearch(memcpy(copy, region, sizeof(*copy)), &set->tree, by_place))
        return true;
    free(copy);
    return false;
}

/* The search finds the region nearest the root, so this goes only as deep as the tree. */
static bool copy_range(struct region_set *to, const struct region_set *from, uint64_t start,
                       uint64_t end)
{
    const struct region *region = overlapping(from, start, end);

    return !region || (insert(to, region) && copy_range(to, from, start, region->start) &&
                       copy_range(to, from, region->end, end));
}

static bool make_private(struct space *space)
{
    struct region_set *shared = space->regions, *own;

    if (shared && shared->users == 1)
        return true;
    if (!(own = malloc(sizeof(*own))))
        return false;
    *own = (struct region_set){.users = 1};
    space->regions = own;
    if (shared)
        shared->users--;
    return copy_range(own, shared, 0, UINT64_MAX);
}

bool space_map(struct space *space, const struct region *region)
{
    struct region *old;

    if (!region->dso && !overlapping(space->regions, region->start, region->end))
        return true;
    space->stamp = 0;
    if (!make_private(space))
        return false;
    while ((old = overlapping(space->regions, region->start, region->end))) {
        struct region before = *old, after = *old;

        tdelete(old, &space->regions->tree, by_place);
        free(old);
        before.end = region->start;
        after.offset += region->end - after.start;
        after.start = region->end;
        if (!insert(space->regions, &before) || !insert(space->regions, &after))
            return false;
    }
    return !region->dso || insert(space->regions, region);
}

void space_copy(struct space *empty, const struct space *from)
{
    if ((empty->regions = from->regions))
        empty->regions->users++;
}

const struct region *space_find(const struct space *space, uint64_t address)
{
    return overlapping(space->regions, address, address + 1);
}

void space_free(struct space *space)
{
    if (space->regions && !--space->regions->users) {
        tdestroy(space->regions->tree, free);
        free(space->regions);
    }
    *space = (struct space){0};
}
