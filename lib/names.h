/* Numbers distinct strings from 0, in the order in which they first come. A zeroed one is empty. */
#ifndef LIB_NAMES_H
#define LIB_NAMES_H

#include "lib/buffer.h"

#define LOCAL_NAMES(name) __attribute__((cleanup(names_free))) struct names name = {0}
#define NO_NAME SIZE_MAX

struct names {
    void *tree;
    struct buffer list;
    size_t count;
    bool failed; /* memory ran out; it stays set */
};

/* Copies a new string. NO_NAME if memory ran out. */
size_t names_add(struct names *names, const char *string);
/* NO_NAME if it is not there. */
size_t names_find(const struct names *names, const char *string);
/* Lasts until names_free. */
const char *names_at(const struct names *names, size_t index);
void names_free(struct names *names);

#endif
