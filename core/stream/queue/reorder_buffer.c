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
    struct block_head slot = heap[index];

    for (; index && record_key_less(slot.key, heap[(index - 1) / 2].key); index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = slot;
}

static void replace_top(struct block_head *heap, size_t count, struct block_head slot)
{
    size_t index = 0;

    for (size_t child = 1; child < count; index = child, child = 2 * child + 1) {
        if (child + 1 < count && record_key_less(heap[child + 1].key, heap[child].key))
            child++;
        if (!record_key_less(heap[child].key, slot.key))
            break;
        heap[index] = heap[child];
    }
    heap[index] = slot;
}

struct record_block *reorder_buffer_add(struct reorder_buffer *order, uint64_t position,
                                        const void *bytes, size_t size,
                                        const struct held_record *records, size_t count)
{
    size_t head = roundup(sizeof(struct record_block), sizeof(uint64_t));
    size_t footprint = head + count * sizeof(*records) + size;
    struct record_block *parcel = malloc(footprint);

    if (!parcel)
        return NULL;

    struct held_record *list = memcpy((char *)parcel + head, records, count * sizeof(*records));
    sort_held(list, count);
    *parcel = (struct record_block){
        .bytes = memcpy(list + count, bytes, size),
        .footprint = footprint + sizeof(struct block_head),
        .oldest = list,
        .end = list + count,
    };
    if (!VEC_PUSH(NULL, &order->heap, (struct block_head){{list->time_ns, position}, parcel})) {
        free(parcel);
        return NULL;
    }
    sift_up(order->heap.items, order->heap.count - 1);
    order->footprint += parcel->footprint;
    return parcel;
}

void reorder_buffer_pop(struct reorder_buffer *order)
{
    struct block_head slot = order->heap.items[0];
    struct record_block *parcel = slot.parcel;

    if (++parcel->oldest < parcel->end) {
        slot.key.time_ns = parcel->oldest->time_ns;
    } else {
        parcel->next_spent = order->spent;
        order->spent = parcel;
        order->footprint -= parcel->footprint;
        slot = order->heap.items[--order->heap.count];
    }
    replace_top(order->heap.items, order->heap.count, slot);
}

void reorder_buffer_sweep(struct reorder_buffer *order)
{
    for (struct record_block *parcel; (parcel = order->spent); free(parcel))
        order->spent = parcel->next_spent;
}

void reorder_buffer_free(struct reorder_buffer *order)
{
    reorder_buffer_sweep(order);
    VEC_FOREACH (slot, &order->heap)
        free(slot->parcel);
    VEC_FREE(&order->heap);
    order->footprint = 0;
}
