#include "lib/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* With a block each, a sanitizer sees overruns, and tests can make any one allocation fail. */
#ifdef __SANITIZE_ADDRESS__
#define SMALLEST_BLOCK 0
#define LARGEST_SHARED_BLOCK 0
#else
#define SMALLEST_BLOCK 1024
#define LARGEST_SHARED_BLOCK (64 * 1024)
#endif

struct arena_block {
    struct arena_block *older;
    size_t size;
    size_t used;
    alignas(max_align_t) char bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t needed)
{
    struct arena_block *newest = arena->blocks;
    size_t usual = newest ? MIN(newest->size * 2, LARGEST_SHARED_BLOCK) : SMALLEST_BLOCK;
    size_t size = MAX(usual, needed);
    struct arena_block *block = calloc(1, sizeof(*block) + size);

    if (!block)
        return NULL;
    block->size = size;
    /* A block that is full from the start goes behind the one that still has room. */
    struct arena_block **link = newest && needed > usual ? &newest->older : &arena->blocks;
    block->older = *link;
    *link = block;
    return block;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    struct arena_block *block = arena->blocks;
    size_t needed;

    if (__builtin_mul_overflow(count, size, &needed) || needed > SIZE_MAX / 4)
        return NULL;
    needed = roundup(needed, alignof(max_align_t));
    if (!block || block->size - block->used < needed)
        block = add_block(arena, needed);
    if (!block)
        return NULL;
    block->used += needed;
    return block->bytes + block->used - needed;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, 1, size);

    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    length = strnlen(text, length);
    char *copy = arena_alloc(arena, 1, length + 1);

    return copy ? memcpy(copy, text, length) : NULL;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);

    char *text = length < 0 ? NULL : arena_alloc(arena, 1, (size_t)length + 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, (size_t)length + 1, format, args);
        va_end(args);
    }
    return text;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;

        arena->blocks = block->older;
        free(block);
    }
}
