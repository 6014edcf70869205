/* What stays the same of a function's and a library's name from one build to the next. */
#ifndef LIB_PROFILE_IDENTITY_H
#define LIB_PROFILE_IDENTITY_H

#include "lib/buffer.h"

#define NAMELESS_CODE "[unknown]"

/* Adds the name without a compiler's suffixes, such as .isra.0 and .cold. It may be NULL. */
void identity_add_function(struct buffer *text, const char *name);
/* Adds a file's name without versions and process ids: libz.so for libz-1.3.so.1. */
void identity_add_library(struct buffer *text, const char *name);
/* Whether a file of that name is part of the C or C++ runtime. */
bool identity_is_runtime(const char *name);

#endif
