/* Checked reading of bytes, at any alignment and in either byte order. */
#ifndef CORE_RECORDS_CURSOR_H
#define CORE_RECORDS_CURSOR_H

#include <string.h>

#include "lib/macros.h"

#define CURSOR_INLINE static inline __attribute__((always_inline))

/* Past the end, a cursor gives zeros and remembers it, so one check afterwards is enough. */
struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool is_swapped;
    bool overran;
};

CURSOR_INLINE uint16_t load_u16(const void *bytes, bool is_swapped)
{
    uint16_t value;

    memcpy(&value, bytes, sizeof(value));
    return is_swapped ? __builtin_bswap16(value) : value;
}

CURSOR_INLINE uint32_t load_u32(const void *bytes, bool is_swapped)
{
    uint32_t value;

    memcpy(&value, bytes, sizeof(value));
    return is_swapped ? __builtin_bswap32(value) : value;
}

CURSOR_INLINE uint64_t load_u64(const void *bytes, bool is_swapped)
{
    uint64_t value;

    memcpy(&value, bytes, sizeof(value));
    return is_swapped ? __builtin_bswap64(value) : value;
}

CURSOR_INLINE struct cursor cursor_over(const void *bytes, size_t size, bool is_swapped)
{
    return (struct cursor){bytes, (const uint8_t *)bytes + size, is_swapped, false};
}

CURSOR_INLINE size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

CURSOR_INLINE void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->overran = true;
}

/* Steps over count items and returns the first, or NULL if they are not all there. */
CURSOR_INLINE const void *cursor_take(struct cursor *cursor, uint64_t count, size_t item_size)
{
    const uint8_t *first = cursor->at;

    if (__builtin_expect(count > cursor_left(cursor) / item_size, 0)) {
        cursor_fail(cursor);
        return NULL;
    }
    cursor->at += count * item_size;
    return first;
}

CURSOR_INLINE uint16_t cursor_u16(struct cursor *cursor)
{
    const void *bytes = cursor_take(cursor, sizeof(uint16_t), 1);

    return bytes ? load_u16(bytes, cursor->is_swapped) : 0;
}

CURSOR_INLINE uint32_t cursor_u32(struct cursor *cursor)
{
    const void *bytes = cursor_take(cursor, sizeof(uint32_t), 1);

    return bytes ? load_u32(bytes, cursor->is_swapped) : 0;
}

CURSOR_INLINE uint64_t cursor_u64(struct cursor *cursor)
{
    const void *bytes = cursor_take(cursor, sizeof(uint64_t), 1);

    return bytes ? load_u64(bytes, cursor->is_swapped) : 0;
}

#endif
