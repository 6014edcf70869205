/* The pieces that samples and other records share. For this folder only. */
#ifndef CORE_RECORDS_CODEC_H
#define CORE_RECORDS_CODEC_H

#include "records/decode.h"

/* A read_format block. */
struct reading {
    uint64_t enabled_ns;
    uint64_t running_ns;
    const struct perfrig_value *values;
    size_t value_count;
};

/* Takes and returns the cursor by value, which lets the caller keep its own in registers. */
struct cursor take_reading(struct cursor cursor, uint64_t format, uint64_t **scratch,
                           struct reading *reading);
struct pen put_reading(struct pen pen, uint64_t format, const struct reading *reading);

static inline bool writer_is_big_endian(bool is_swapped)
{
    return is_swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

/* Branch flags are bit fields, which a big-endian writer packs from the top down. */
uint64_t branch_flags_from_big_endian(uint64_t flags);
uint64_t branch_flags_to_big_endian(uint64_t flags);

const uint64_t *copy_words(const uint8_t *bytes, size_t count, bool is_swapped, uint64_t **scratch);

/* Groups of words, aligned and in the host's order; NULL if they are not all there. */
CURSOR_INLINE const uint64_t *take_words(struct cursor *cursor, uint64_t count, size_t group,
                                         uint64_t **scratch)
{
    const void *bytes = cursor_take(cursor, count, group * sizeof(uint64_t));

    if (bytes && (cursor->is_swapped || (uintptr_t)bytes % sizeof(uint64_t)))
        return copy_words(bytes, count * group, cursor->is_swapped, scratch);
    return bytes;
}

/* With NULL for the words, writes zeros. */
CURSOR_INLINE void put_words(struct pen *pen, const uint64_t *words, size_t count)
{
    if (!pen->is_swapped || !words)
        pen_bytes(pen, words, count * sizeof(*words));
    else
        for (size_t i = 0; i < count; i++)
            pen_u64(pen, words[i]);
}

CURSOR_INLINE struct cursor open_body(const void *bytes, struct record_header header,
                                      bool is_swapped)
{
    struct cursor cursor = cursor_over(bytes, header.size, is_swapped);

    cursor_take(&cursor, RECORD_HEADER_SIZE, 1);
    return cursor;
}

CURSOR_INLINE struct pen start_record(void *bytes, size_t capacity, bool is_swapped, uint32_t type,
                                      uint32_t misc)
{
    struct pen pen = {bytes, (uint8_t *)bytes + MIN(capacity, PERFRIG_RECORD_MAX_SIZE), is_swapped,
                      false};

    pen_u32(&pen, type);
    pen_u16(&pen, (uint16_t)misc);
    pen_u16(&pen, 0);
    return pen;
}

/* Fills in the header's size, and returns it. */
CURSOR_INLINE size_t finish_record(struct pen *pen, uint8_t *start)
{
    size_t size = (size_t)(pen->at - start);

    if (pen->overran)
        return 0;
    pen->at = start + offsetof(struct record_header, size);
    pen_u16(pen, (uint16_t)size);
    return size;
}

static inline size_t padding_after(size_t size)
{
    return -size % sizeof(uint64_t);
}

#endif
