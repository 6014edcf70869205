#include "measure/counters/ring.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>

#include "records/decode.h"

/* With less room than this, the kernel may have to drop even its shortest records. */
#define LEAST_ROOM 256

int ring_map(struct ring *ring, int fd, size_t size, bool is_backward)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    int protection = is_backward ? PROT_READ : PROT_READ | PROT_WRITE;
    char *memory = mmap(NULL, page_size + size, protection, MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED)
        return errno;
    *ring = (struct ring){.page = (void *)memory, .data = memory + page_size, .size = size};
    return 0;
}

void ring_unmap(struct ring *ring)
{
    if (ring->page)
        munmap(ring->page, (size_t)(ring->data - (const char *)ring->page) + ring->size);
    *ring = (struct ring){0};
}

/* Acquire: the records before the head must be read only after it. */
static uint64_t load_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static void copy_out(const struct ring *ring, uint64_t position, void *to, size_t size)
{
    size_t start = position & (ring->size - 1);
    size_t first = MIN(size, ring->size - start);

    memcpy(to, ring->data + start, first);
    memcpy((char *)to + first, ring->data, size - first);
}

static void append_out(const struct ring *ring, uint64_t position, size_t size, struct buffer *to)
{
    size_t start = position & (ring->size - 1);
    size_t first = MIN(size, ring->size - start);

    buffer_append(to, ring->data + start, first);
    buffer_append(to, ring->data, size - first);
}

size_t ring_waiting(const struct ring *ring)
{
    uint64_t waiting = load_head(ring) - ring->page->data_tail;

    return MIN(waiting, ring->size);
}

void ring_take(struct ring *ring, void *to, size_t size)
{
    uint64_t tail = ring->page->data_tail;

    copy_out(ring, tail, to, size);
    /* Release: the kernel may write over these bytes as soon as it sees the new tail. */
    __atomic_store_n(&ring->page->data_tail, tail + size, __ATOMIC_RELEASE);
}

bool ring_copy_waiting(struct ring *ring, struct buffer *records)
{
    uint64_t head = load_head(ring);

    append_out(ring, ring->dumped_head, MIN(head - ring->dumped_head, ring->size), records);
    ring->dumped_head = head;
    return head - ring->page->data_tail + LEAST_ROOM > ring->size;
}

size_t ring_record_size(const void *bytes, size_t available)
{
    size_t size = available < RECORD_HEADER_SIZE ? 0 : record_header_at(bytes, false).size;

    return size >= RECORD_HEADER_SIZE && size <= available ? size : 0;
}

uint32_t ring_record_type(const void *record)
{
    return record_header_at(record, false).type;
}

bool ring_copy_newest(struct ring *ring, struct buffer *records)
{
    /* The head counts down from 0. */
    uint64_t head = load_head(ring);
    uint64_t written = ring->dumped_head - head;
    size_t size = MIN(written, ring->size);
    size_t begin = records->length;

    append_out(ring, head, size, records);
    if (records->failed)
        return false;

    /*
     * Pausing does not wait for a writer that has begun. Its record eats into the oldest bytes, so
     * as many as it has finished by now are not to be trusted.
     */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    uint64_t overwritten = head - load_head(ring);
    size_t intact = MIN(size, ring->size - MIN(overwritten, ring->size));
    size_t whole = 0;
    for (size_t next; (next = ring_record_size(records->data + begin + whole, intact - whole));)
        whole += next;
    records->length = begin + whole;
    ring->dumped_head = head;
    return whole < written;
}
