/* Numbers distinct strings from 0, in the order in which they first come. A zeroed one is empty. */
#ifndef LIB_NAMES_H
#define LIB_NAMES_H

#include "lib/map.h"
#include "lib/vec.h"

#define LOCAL_NAMES(name) CLEANUP(names_free) struct names name = {0}
#define NO_NAME SIZE_MAX

struct names {
    VEC(const char *);
    struct map by_string;
    bool failed; /* memory ran out; it stays set */
};

/* Copies a new string. NO_NAME if memory ran out. */
size_t names_add(struct names *names, const char *string);
/* NO_NAME if it is not there. */
size_t names_find(const struct names *names, const char *string);
/* Lasts until names_free. */
static inline const char *names_at(const struct names *names, size_t index)
{
    return names->items[index];
}

void names_free(struct names *names);

#endif
