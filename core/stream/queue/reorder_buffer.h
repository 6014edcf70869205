/* Holds copies of records, and gives them back oldest first. A zeroed order is empty. */
#ifndef CORE_STREAM_QUEUE_REORDER_BUFFER_H
#define CORE_STREAM_QUEUE_REORDER_BUFFER_H

#include "lib/vec.h"

/* Records of equal time keep the order of their positions in the source. */
struct order_key {
    uint64_t time_ns;
    uint64_t position;
};

static inline bool order_key_less(struct order_key a, struct order_key b)
{
    return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.position < b.position);
}

struct held_record {
    uint64_t time_ns;
    uint32_t offset; /* in its parcel's bytes */
    uint32_t event;
};

/* Records that came together. Each ring is nearly in order, so it is parcels that are merged. */
struct parcel {
    struct parcel *next_spent;
    const uint8_t *bytes;
    size_t footprint;
    uint64_t gaps_before;
    const struct held_record *oldest;
    const struct held_record *end;
};

struct order_slot {
    struct order_key key; /* of the parcel's oldest record */
    struct parcel *parcel;
};

struct order {
    VEC(struct order_slot) heap;
    struct parcel *spent;
    size_t footprint; /* the bytes that are held */
};

/* Copies the bytes and their list, which must not be empty. NULL without memory. */
struct parcel *order_add(struct order *order, uint64_t position, const void *bytes, size_t size,
                         const struct held_record *records, size_t count);

/* The slot with the oldest record, or NULL. */
static inline const struct order_slot *order_peek(const struct order *order)
{
    return order->heap.count ? order->heap.items : NULL;
}

/* Drops the oldest record. Its bytes last until order_sweep. */
void order_pop(struct order *order);
void order_sweep(struct order *order);
void order_free(struct order *order);

#endif
