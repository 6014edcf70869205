/* An address space: which code lies where. A zeroed one is empty. */
#ifndef CORE_SYMBOLS_SPACE_H
#define CORE_SYMBOLS_SPACE_H

#include "lib/macros.h"

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t offset;  /* of its start, in the file */
    uint64_t time_ns; /* when it was mapped, on the samples' clock; 0 if unknown */
    struct dso *dso;
    bool was_searched; /* its file has been looked for through this process */
};

struct space {
    struct region_set *regions;
    uint64_t stamp; /* names this state in caches; a change makes it 0 */
};

/* Replaces whatever lay there; with no dso, by nothing. False without memory. */
bool space_map(struct space *space, const struct region *region);
void space_copy(struct space *empty, const struct space *from);
/* NULL if nothing lies there. */
const struct region *space_find(const struct space *space, uint64_t address);
void space_free(struct space *space);

#endif
