/* Shell patterns with '|' between them, such as "read*|write*". */
#ifndef LIB_GLOB_H
#define LIB_GLOB_H

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* The C library's own alternatives need memory, and without it they may just not match. */
static inline bool glob_matches_any(const char *patterns, const char *text)
{
    for (size_t length; *patterns; patterns += length + (patterns[length] == '|')) {
        char one[64];

        length = strcspn(patterns, "|");
        snprintf(one, sizeof(one), "%.*s", (int)length, patterns);
        if (!fnmatch(one, text, 0))
            return true;
    }
    return false;
}

#endif
