#include "stream/queue/reorder_buffer.h"

#include <string.h>

static int compare_held(const void *left, const void *right)
{
    const struct held_record *a = left, *b = right;

    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void sort_held(struct held_record *records, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (records[i].time_ns < records[i - 1].time_ns) {
            qsort(records, count, sizeof(*records), compare_held);
            return;
        }
}

static void sift_up(struct block_head *heap, size_t index)
{
    struct block_head head = heap[index];

    for (; index && record_key_less(head.key, heap[(index - 1) / 2].key); index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = head;
}

static void replace_top(struct block_head *heap, size_t count, struct block_head head)
{
    size_t index = 0;

    for (size_t child = 1; child < count; index = child, child = 2 * child + 1) {
        if (child + 1 < count && record_key_less(heap[child + 1].key, heap[child].key))
            child++;
        if (!record_key_less(heap[child].key, head.key))
            break;
        heap[index] = heap[child];
    }
    heap[index] = head;
}

struct record_block *reorder_buffer_add(struct reorder_buffer *buffer, uint64_t position,
                                        const void *bytes, size_t size,
                                        const struct held_record *records, size_t count)
{
    size_t list_at = roundup(sizeof(struct record_block), sizeof(uint64_t));
    size_t footprint = list_at + count * sizeof(*records) + size;
    struct record_block *block = malloc(footprint);

    if (!block)
        return NULL;

    struct held_record *list = memcpy((char *)block + list_at, records, count * sizeof(*records));
    sort_held(list, count);
    *block = (struct record_block){
        .bytes = memcpy(list + count, bytes, size),
        .footprint = footprint + sizeof(struct block_head),
        .oldest = list,
        .end = list + count,
    };
    if (!VEC_PUSH(NULL, &buffer->heap, (struct block_head){{list->time_ns, position}, block})) {
        free(block);
        return NULL;
    }
    sift_up(buffer->heap.items, buffer->heap.count - 1);
    buffer->footprint += block->footprint;
    return block;
}

void reorder_buffer_pop(struct reorder_buffer *buffer)
{
    struct block_head head = buffer->heap.items[0];
    struct record_block *block = head.block;

    if (++block->oldest < block->end) {
        head.key.time_ns = block->oldest->time_ns;
    } else {
        block->next_spent = buffer->spent;
        buffer->spent = block;
        buffer->footprint -= block->footprint;
        head = buffer->heap.items[--buffer->heap.count];
    }
    replace_top(buffer->heap.items, buffer->heap.count, head);
}

void reorder_buffer_sweep(struct reorder_buffer *buffer)
{
    for (struct record_block *block; (block = buffer->spent); free(block))
        buffer->spent = block->next_spent;
}

void reorder_buffer_free(struct reorder_buffer *buffer)
{
    reorder_buffer_sweep(buffer);
    VEC_FOREACH (head, &buffer->heap)
        free(head->block);
    VEC_FREE(&buffer->heap);
    buffer->footprint = 0;
}
