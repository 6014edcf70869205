#include "records/codec.h"

void copy_words(void *to, const void *from, size_t count, bool is_swapped)
{
    size_t size = count * sizeof(uint64_t);

    if (!from)
        memset(to, 0, size);
    else if (!is_swapped)
        memcpy(to, from, size);
    else
        for (size_t at = 0; at < size; at += sizeof(uint64_t))
            memcpy((char *)to + at, &(uint64_t){load_u64((const char *)from + at, true)},
                   sizeof(uint64_t));
}

CURSOR_INLINE struct cursor code_values(struct codec codec, uint64_t format, struct reading reading)
{
    struct perfrig_value *values =
        codec.is_writing ? (struct perfrig_value *)*reading.values : (void *)*codec.scratch;
    bool is_group = format & PERFRIG_READ_GROUP;
    size_t given = codec.is_writing ? *reading.value_count : 0, count = is_group ? given : 1, done;
    uint64_t lone_total = given ? values->total : 0;

    if (is_group)
        code_count(&codec, &count);
    else
        CODE(&codec, lone_total);
    if (format & PERFRIG_READ_TIME_ENABLED)
        CODE(&codec, *reading.enabled_ns);
    if (format & PERFRIG_READ_TIME_RUNNING)
        CODE(&codec, *reading.running_ns);
    for (done = 0; done < count; done++) {
        struct perfrig_value value =
            done < given ? values[done] : (struct perfrig_value){.total = lone_total};

        if (is_group)
            CODE(&codec, value.total);
        if (format & PERFRIG_READ_ID)
            CODE(&codec, value.id);
        if (format & PERFRIG_READ_LOST)
            CODE(&codec, value.lost);
        if (codec.cursor.overran)
            break;
        if (!codec.is_writing)
            values[done] = value;
    }
    if (!codec.is_writing) {
        *reading.values = values;
        *reading.value_count = done;
        *codec.scratch = (void *)(values + done);
    }
    return codec.cursor;
}

struct cursor code_reading(struct codec codec, uint64_t format, struct reading reading)
{
    /* A copy for each direction, so that no field has to ask. */
    return codec.is_writing
               ? code_values((struct codec){codec.cursor, true, NULL}, format, reading)
               : code_values((struct codec){codec.cursor, false, codec.scratch}, format, reading);
}
