/* The kernel's ring buffer. All barriers are here. */
#ifndef CORE_MEASURE_COUNTERS_RING_H
#define CORE_MEASURE_COUNTERS_RING_H

#include "lib/buffer.h"

struct ring {
    struct perf_event_mmap_page *page;
    const char *data;
    size_t size;
    uint64_t dumped_head; /* the head at the last copy */
};

/* Returns 0 or an errno. A backward ring is mapped read-only, which lets it be overwritten. */
int ring_map(struct ring *ring, int fd, size_t size, bool is_backward);
void ring_unmap(struct ring *ring);

/* Forward rings: the bytes of whole records that wait. */
size_t ring_waiting(const struct ring *ring);
/* Moves that many bytes out, in one piece even where they wrap around. */
void ring_take(struct ring *ring, void *to, size_t size);
/* Appends those that were not copied before, and leaves them. Returns true if the ring is full. */
bool ring_copy_waiting(struct ring *ring, struct buffer *records);

/*
 * Backward rings, while output is paused: appends the whole records that were not copied before,
 * newest first. Returns true if older ones were overwritten before they could be.
 */
bool ring_copy_newest(struct ring *ring, struct buffer *records);

/* The size of the record at the start of the bytes; 0 if there is no whole one. */
size_t ring_record_size(const void *bytes, size_t available);
uint32_t ring_record_type(const void *record);

#endif
