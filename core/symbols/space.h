/* An address space: which code lies where. A zeroed one is empty. */
#ifndef CORE_SYMBOLS_SPACE_H
#define CORE_SYMBOLS_SPACE_H

#include "lib/vec.h"

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* of its start, in the file */
    struct dso *dso;
    bool was_searched; /* its file has been looked for through this process */
};

struct space {
    VEC(struct region) regions; /* in order, and disjoint */
    uint64_t stamp;             /* names this state in caches; its owner zeroes it after a change */
};

/* Replaces whatever lay there; with no dso, by nothing. These give false without memory. */
bool space_map(struct space *space, const struct region *region);
bool space_copy(struct space *empty, const struct space *from);
/* NULL if nothing lies there. */
struct region *space_find(const struct space *space, uint64_t address);
void space_free(struct space *space);

#endif
