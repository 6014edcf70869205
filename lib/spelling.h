/* The nearest spelling of a mistyped word. */
#ifndef LIB_SPELLING_H
#define LIB_SPELLING_H

#include <stddef.h>

/* Start with {.word = typed}. Offer every candidate; `best` stays empty if none is near. */
struct spelling {
    const char *word;
    char best[128];
    size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *candidate);

#endif
