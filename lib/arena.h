/* Memory that is freed all at once. A zeroed arena is empty. */
#ifndef LIB_ARENA_H
#define LIB_ARENA_H

#include "lib/macros.h"

struct arena {
    struct arena_block *blocks;
};

/* All give NULL without memory. New memory is zeroed. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

#endif
