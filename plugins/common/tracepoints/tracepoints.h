/* The fields of a tracepoint's raw data, by the formats that the recording brings. */
#ifndef COMMON_TRACEPOINTS_TRACEPOINTS_H
#define COMMON_TRACEPOINTS_TRACEPOINTS_H

#include "common/render/write.h"

struct tracepoints;

enum tracepoint_kind {
    TRACEPOINT_MISSING, /* the sample is too short for it */
    TRACEPOINT_TEXT,    /* with no NUL */
    TRACEPOINT_NUMBER,
    TRACEPOINT_NUMBERS,
    TRACEPOINT_BYTES,
};

/* One field of a sample. */
struct tracepoint_value {
    const char *name;
    enum tracepoint_kind kind;
    const uint8_t *bytes;
    size_t size;
    size_t number_size;
    bool is_signed;
    bool is_pointer;
    bool is_big_endian;
    const void *field;
};

static inline bool has_tracepoint_data(const struct perfrig_sampled_event *event)
{
    const uint32_t type_tracepoint = 2;

    return event->attr->type == type_tracepoint && event->attr->sample_type & PERFRIG_FIELD_RAW;
}

/* Warns of each tracepoint whose fields cannot be given. *tracepoints may stay NULL. */
struct perfrig_error *tracepoints_open(const struct perfrig_host *host,
                                       const struct perfrig_recording *recording,
                                       struct tracepoints **tracepoints);
void tracepoints_close(struct tracepoints *tracepoints);
bool tracepoints_have_format(const struct tracepoints *tracepoints,
                             const struct perfrig_sampled_event *event);
/*
 * Moves on to the next field of a sample that has a format, leaving out the common ones. Start with
 * a zeroed value. False after the last.
 */
bool tracepoints_next_value(const struct tracepoints *tracepoints,
                            const struct perfrig_sample *sample, struct tracepoint_value *value);

static inline uint64_t tracepoint_load(const uint8_t *bytes, size_t size, bool is_big_endian)
{
    uint64_t number = 0;

    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return number;
}

/* A signed one has its sign extended. */
static inline uint64_t tracepoint_number(const struct tracepoint_value *value, size_t index)
{
    size_t size = value->number_size;
    uint64_t sign = value->is_signed ? UINT64_C(1) << (8 * size - 1) : 0;

    return (tracepoint_load(value->bytes + index * size, size, value->is_big_endian) ^ sign) - sign;
}

#endif
