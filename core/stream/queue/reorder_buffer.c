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

static void sift_up(struct order_slot *heap, size_t index)
{
    struct order_slot slot = heap[index];

    for (; index && order_key_less(slot.key, heap[(index - 1) / 2].key); index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = slot;
}

static void replace_top(struct order_slot *heap, size_t count, struct order_slot slot)
{
    size_t index = 0;

    for (size_t child = 1; child < count; index = child, child = 2 * child + 1) {
        if (child + 1 < count && order_key_less(heap[child + 1].key, heap[child].key))
            child++;
        if (!order_key_less(heap[child].key, slot.key))
            break;
        heap[index] = heap[child];
    }
    heap[index] = slot;
}

struct parcel *order_add(struct order *order, uint64_t position, const void *bytes, size_t size,
                         const struct held_record *records, size_t count)
{
    size_t head = roundup(sizeof(struct parcel), sizeof(uint64_t));
    size_t footprint = head + count * sizeof(*records) + size;
    struct parcel *parcel = malloc(footprint);

    if (!parcel)
        return NULL;

    struct held_record *list = memcpy((char *)parcel + head, records, count * sizeof(*records));
    sort_held(list, count);
    *parcel = (struct parcel){
        .bytes = memcpy(list + count, bytes, size),
        .footprint = footprint + sizeof(struct order_slot),
        .oldest = list,
        .end = list + count,
    };
    if (!VEC_PUSH(NULL, &order->heap, (struct order_slot){{list->time_ns, position}, parcel})) {
        free(parcel);
        return NULL;
    }
    sift_up(order->heap.items, order->heap.count - 1);
    order->footprint += parcel->footprint;
    return parcel;
}

void order_pop(struct order *order)
{
    struct order_slot slot = order->heap.items[0];
    struct parcel *parcel = slot.parcel;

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

void order_sweep(struct order *order)
{
    for (struct parcel *parcel; (parcel = order->spent); free(parcel))
        order->spent = parcel->next_spent;
}

void order_free(struct order *order)
{
    order_sweep(order);
    VEC_FOREACH (slot, &order->heap)
        free(slot->parcel);
    VEC_FREE(&order->heap);
    order->footprint = 0;
}
