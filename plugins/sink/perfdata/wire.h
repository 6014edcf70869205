/* The pieces of perf.data, in the host's byte order. */
#ifndef SINK_PERFDATA_WIRE_H
#define SINK_PERFDATA_WIRE_H

#include "common/render/write.h"
#include "lib/perf_format.h"

/* What a record has room for after its header, in whole words. */
#define RECORD_BODY_LIMIT (PERFRIG_RECORD_MAX_SIZE / 8 * 8 - sizeof(struct record_header))

static inline size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

static inline void put_u32(struct buffer *bytes, size_t value)
{
    buffer_append(bytes, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static inline void put_u64(struct buffer *bytes, uint64_t value)
{
    buffer_append(bytes, &value, sizeof(value));
}

static inline void put_padded(struct buffer *bytes, const void *data, size_t size)
{
    buffer_append(bytes, data, size);
    buffer_repeat(bytes, '\0', padded(size) - size);
}

static inline void put_string(struct buffer *bytes, const char *string)
{
    put_u32(bytes, padded(strlen(string) + 1));
    put_padded(bytes, string, strlen(string) + 1);
}

static inline void put_header(struct buffer *bytes, uint32_t type, uint16_t misc, size_t body_size)
{
    struct record_header header = {type, misc, (uint16_t)(sizeof(header) + padded(body_size))};

    buffer_append(bytes, &header, sizeof(header));
}

#endif
