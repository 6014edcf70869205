#include "records/codec.h"

#define VALUE_WORDS (sizeof(struct perfrig_value) / sizeof(uint64_t))

/* mispred, predicted, in_tx, abort, cycles, type, spec, new_type, priv, and the unused rest. */
static const uint8_t branch_flag_widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 31};

static uint64_t repack_branch_flags(uint64_t flags, bool to_big_endian)
{
    uint64_t repacked = 0;
    unsigned low = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(branch_flag_widths); i++) {
        unsigned width = branch_flag_widths[i];
        unsigned high = 64 - low - width;
        uint64_t mask = (UINT64_C(1) << width) - 1;

        repacked |= to_big_endian ? (flags >> low & mask) << high : (flags >> high & mask) << low;
        low += width;
    }
    return repacked;
}

uint64_t branch_flags_from_big_endian(uint64_t flags)
{
    return repack_branch_flags(flags, false);
}

uint64_t branch_flags_to_big_endian(uint64_t flags)
{
    return repack_branch_flags(flags, true);
}

const uint64_t *copy_words(const uint8_t *bytes, size_t count, bool is_swapped, uint64_t **scratch)
{
    uint64_t *words = *scratch;

    for (size_t i = 0; i < count; i++)
        words[i] = load_u64(bytes + i * sizeof(*words), is_swapped);
    *scratch += count;
    return words;
}

struct cursor take_reading(struct cursor cursor, uint64_t format, uint64_t **scratch,
                           struct reading *reading)
{
    struct perfrig_value *values = (void *)*scratch;
    bool is_group = format & PERFRIG_READ_GROUP;
    uint64_t first = cursor_u64(&cursor);
    uint64_t count = is_group ? first : 1;

    *reading = (struct reading){.values = values};
    if (format & PERFRIG_READ_TIME_ENABLED)
        reading->enabled_ns = cursor_u64(&cursor);
    if (format & PERFRIG_READ_TIME_RUNNING)
        reading->running_ns = cursor_u64(&cursor);
    while (reading->value_count < count) {
        struct perfrig_value value = {.total = is_group ? cursor_u64(&cursor) : first};

        if (format & PERFRIG_READ_ID)
            value.id = cursor_u64(&cursor);
        if (format & PERFRIG_READ_LOST)
            value.lost = cursor_u64(&cursor);
        if (cursor.overran)
            break;
        values[reading->value_count++] = value;
    }
    *scratch += reading->value_count * VALUE_WORDS;
    return cursor;
}

struct pen put_reading(struct pen pen, uint64_t format, const struct reading *reading)
{
    static const struct perfrig_value none;
    const struct perfrig_value *values = reading->value_count ? reading->values : &none;
    bool is_group = format & PERFRIG_READ_GROUP;
    size_t count = is_group ? reading->value_count : 1;

    pen_u64(&pen, is_group ? count : values->total);
    if (format & PERFRIG_READ_TIME_ENABLED)
        pen_u64(&pen, reading->enabled_ns);
    if (format & PERFRIG_READ_TIME_RUNNING)
        pen_u64(&pen, reading->running_ns);
    for (size_t i = 0; i < count; i++) {
        if (is_group)
            pen_u64(&pen, values[i].total);
        if (format & PERFRIG_READ_ID)
            pen_u64(&pen, values[i].id);
        if (format & PERFRIG_READ_LOST)
            pen_u64(&pen, values[i].lost);
    }
    return pen;
}
