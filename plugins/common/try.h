/* Early returns for functions that return an error. */
#ifndef COMMON_TRY_H
#define COMMON_TRY_H

#include "common/render/utf8.h"
#include "lib/macros.h"

#define TRY_ALLOC(host, allocation)                                                                \
    do {                                                                                           \
        if (!(allocation))                                                                         \
            return utf8_explain_failure(host);                                                     \
    } while (0)

#endif
