/*
 * One walk over a record's fields serves for reading and for writing, so that each layout is
 * described once. Reading fills a zeroed struct; writing never changes it. For this folder only.
 */
#ifndef CORE_RECORDS_CODEC_H
#define CORE_RECORDS_CODEC_H

#include "records/decode.h"

struct codec {
    struct cursor cursor;
    bool is_writing;
    uint64_t **scratch; /* for reading */
};

static inline bool writer_is_big_endian(bool is_swapped)
{
    return is_swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

/* Of 2, 4 or 8 bytes. */
CURSOR_INLINE void code_number(struct codec *codec, void *number, size_t size)
{
    void *bytes = (void *)cursor_take(&codec->cursor, size, 1);
    const void *from = codec->is_writing ? number : bytes;
    void *to = codec->is_writing ? bytes : number;
    bool is_swapped = codec->cursor.is_swapped;

    if (bytes && size == sizeof(uint64_t))
        memcpy(to, &(uint64_t){load_u64(from, is_swapped)}, sizeof(uint64_t));
    else if (bytes && size == sizeof(uint32_t))
        memcpy(to, &(uint32_t){load_u32(from, is_swapped)}, sizeof(uint32_t));
    else if (bytes)
        memcpy(to, &(uint16_t){load_u16(from, is_swapped)}, sizeof(uint16_t));
}

#define CODE(codec, number) code_number(codec, &(number), sizeof(number))

/* A length, which has 64 bits in a record. */
CURSOR_INLINE void code_count(struct codec *codec, size_t *count)
{
    uint64_t word = codec->is_writing ? *count : 0;

    CODE(codec, word);
    if (!codec->is_writing)
        *count = (size_t)MIN(word, SIZE_MAX);
}

/* Reading points to them. Writing with NULL gives zeros. */
CURSOR_INLINE void code_bytes(struct codec *codec, const void **bytes, size_t size)
{
    void *place = (void *)cursor_take(&codec->cursor, size, 1);

    if (!codec->is_writing)
        *bytes = place;
    else if (place && *bytes)
        memcpy(place, *bytes, size);
    else if (place)
        memset(place, 0, size);
}

/* Reserved bytes. */
CURSOR_INLINE void code_gap(struct codec *codec, size_t size)
{
    code_bytes(codec, &(const void *){NULL}, size);
}

/* Reverses the bytes of each word, if asked to. */
void copy_words(void *to, const void *from, size_t count, bool is_swapped);

/* Groups of words, which in a struct are aligned and in the host's order. */
CURSOR_INLINE void code_words(struct codec *codec, const uint64_t **words, size_t count,
                              size_t group)
{
    void *bytes = (void *)cursor_take(&codec->cursor, count, group * sizeof(uint64_t));
    bool is_swapped = codec->cursor.is_swapped;

    if (!bytes)
        return;
    if (codec->is_writing) {
        copy_words(bytes, *words, count * group, is_swapped);
    } else if (is_swapped || (uintptr_t)bytes % sizeof(uint64_t)) {
        copy_words(*codec->scratch, bytes, count * group, is_swapped);
        *words = *codec->scratch;
        *codec->scratch += count * group;
    } else {
        *words = bytes;
    }
}

/* Where a sample or a READ record keeps the parts of a read_format block. */
struct reading {
    uint64_t *enabled_ns;
    uint64_t *running_ns;
    const struct perfrig_value **values;
    size_t *value_count;
};

#define READING_OF(owner)                                                                          \
    ((struct reading){&(owner).enabled_ns, &(owner).running_ns, &(owner).values,                   \
                      &(owner).value_count})

CURSOR_INLINE void code_reading(struct codec *codec, uint64_t format, struct reading reading)
{
    struct perfrig_value *values =
        codec->is_writing ? (struct perfrig_value *)*reading.values : (void *)*codec->scratch;
    bool is_group = format & PERFRIG_READ_GROUP;
    size_t given = codec->is_writing ? *reading.value_count : 0, count = is_group ? given : 1, done;
    uint64_t lone_total = given ? values->total : 0;

    if (is_group)
        code_count(codec, &count);
    else
        CODE(codec, lone_total);
    if (format & PERFRIG_READ_TIME_ENABLED)
        CODE(codec, *reading.enabled_ns);
    if (format & PERFRIG_READ_TIME_RUNNING)
        CODE(codec, *reading.running_ns);
    for (done = 0; done < count; done++) {
        struct perfrig_value value =
            done < given ? values[done] : (struct perfrig_value){.total = lone_total};

        if (is_group)
            CODE(codec, value.total);
        if (format & PERFRIG_READ_ID)
            CODE(codec, value.id);
        if (format & PERFRIG_READ_LOST)
            CODE(codec, value.lost);
        if (codec->cursor.overran)
            break;
        if (!codec->is_writing)
            values[done] = value;
    }
    if (!codec->is_writing) {
        *reading.values = values;
        *reading.value_count = done;
        *codec->scratch = (void *)(values + done);
    }
}

/* Stands after the header. */
CURSOR_INLINE struct codec start_reading(const void *bytes, struct record_header header,
                                         bool is_swapped, uint64_t **scratch)
{
    struct codec codec = {cursor_over(bytes, header.size, is_swapped), false, scratch};

    code_gap(&codec, RECORD_HEADER_SIZE);
    return codec;
}

CURSOR_INLINE struct codec start_writing(void *bytes, size_t capacity, bool is_swapped)
{
    struct codec codec = {cursor_over(bytes, MIN(capacity, PERFRIG_RECORD_MAX_SIZE), is_swapped),
                          true, NULL};

    cursor_take(&codec.cursor, RECORD_HEADER_SIZE, 1);
    return codec;
}

/* Fills in the header. Returns the record's size, or 0 if it did not fit. */
CURSOR_INLINE size_t finish_writing(struct codec codec, uint8_t *bytes, uint32_t type,
                                    uint32_t misc)
{
    struct record_header header = {type, (uint16_t)misc, (uint16_t)(codec.cursor.at - bytes)};
    struct record_header written = record_header_at(&header, codec.cursor.is_swapped);

    if (codec.cursor.overran)
        return 0;
    memcpy(bytes, &written, sizeof(written));
    return header.size;
}

static inline size_t padding_after(size_t size)
{
    return -size % sizeof(uint64_t);
}

#endif
