/* Holds copies of records, and gives them back oldest first. A zeroed one is empty. */
#ifndef CORE_STREAM_QUEUE_REORDER_BUFFER_H
#define CORE_STREAM_QUEUE_REORDER_BUFFER_H

#include "lib/vec.h"

/* Records of equal time keep the order of their positions in the source. */
struct record_key {
    uint64_t time_ns;
    uint64_t position;
};

static inline bool record_key_less(struct record_key a, struct record_key b)
{
    return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.position < b.position);
}

struct held_record {
    uint64_t time_ns;
    uint32_t offset; /* in its block's bytes */
    uint32_t event;
};

/* Records that came together. Each ring is nearly in order, so it is blocks that are merged. */
struct record_block {
    struct record_block *next_spent;
    const uint8_t *bytes;
    size_t footprint;
    uint64_t gaps_before;
    const struct held_record *oldest;
    const struct held_record *end;
};

struct block_head {
    struct record_key key; /* of the block's oldest record */
    struct record_block *block;
};

struct reorder_buffer {
    VEC(struct block_head) heap;
    struct record_block *spent;
    size_t footprint; /* the bytes that are held */
};

/* Copies the bytes and their list, which must not be empty. NULL without memory. */
struct record_block *reorder_buffer_add(struct reorder_buffer *buffer, uint64_t position,
                                        const void *bytes, size_t size,
                                        const struct held_record *records, size_t count);

/* The head with the oldest record, or NULL. */
static inline const struct block_head *reorder_buffer_peek(const struct reorder_buffer *buffer)
{
    return buffer->heap.count ? buffer->heap.items : NULL;
}

/* Drops the oldest record. Its bytes last until reorder_buffer_sweep. */
void reorder_buffer_pop(struct reorder_buffer *buffer);
void reorder_buffer_sweep(struct reorder_buffer *buffer);
void reorder_buffer_free(struct reorder_buffer *buffer);

#endif
