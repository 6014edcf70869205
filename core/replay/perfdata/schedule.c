#include "replay/perfdata/schedule.h"

/* Leaves room for 256 TB in each of 65,536 parts. */
#define PART_SHIFT 48

static struct record_key key_of(const struct block *block)
{
    return (struct record_key){block->time_ns, (uint64_t)block->part << PART_SHIFT | block->offset};
}

static struct perfrig_error *list_blocks(struct schedule *schedule, struct part *part,
                                         uint32_t index, struct record_queue *queue)
{
    for (;;) {
        struct span span;
        uint64_t earliest_ns;
        size_t used;

        TRY(part_next(part, &span));
        if (!span.size)
            return NULL;

        struct perfrig_error *error =
            record_queue_inspect(queue, span.bytes, span.size, &used, &earliest_ns);
        struct block block = {earliest_ns, span.offset, (uint32_t)used, index};
        if (used && !VEC_PUSH(NULL, &schedule->blocks, block))
            error = error_worst(error, error_no_memory());
        TRY(input_locate(&part->input, span.offset + (span.is_inflated ? 0 : used), error));
    }
}

/* A block of a compressed part must be read before any later one, however old that is. */
static void keep_in_sequence(struct block *blocks, size_t count)
{
    uint64_t earliest_ns = UINT64_MAX;

    for (size_t i = count; i--;) {
        blocks[i].time_ns = earliest_ns = MIN(earliest_ns, blocks[i].time_ns);
        blocks[i].offset = i;
    }
}

struct perfrig_error *schedule_add_part(struct schedule *schedule, struct part *part,
                                        uint32_t index, struct record_queue *queue)
{
    size_t first = schedule->blocks.count;
    uint64_t start = part->input.offset;

    /* Both passes start with an empty window, so that they find the same spans. */
    part->ignores_rounds = true;
    part_rewind(part, start);

    struct perfrig_error *error = list_blocks(schedule, part, index, queue);
    if (part->is_compressed && schedule->blocks.count > first)
        keep_in_sequence(schedule->blocks.items + first, schedule->blocks.count - first);
    part->is_rereading = true;
    part_rewind(part, start);
    return error;
}

static int compare_blocks(const void *left, const void *right)
{
    struct record_key a = key_of(left), b = key_of(right);

    return record_key_less(b, a) - record_key_less(a, b);
}

void schedule_sort(struct schedule *schedule)
{
    if (schedule->blocks.count)
        qsort(schedule->blocks.items, schedule->blocks.count, sizeof(struct block), compare_blocks);
}

static struct perfrig_error *read_block(struct schedule *schedule, const struct block *block,
                                        struct part *part, struct span *span)
{
    if (part->is_compressed) {
        TRY(part_next(part, span));
        span->size = MIN(span->size, block->size);
        return NULL;
    }
    if (!schedule->bytes)
        TRY_ALLOC(schedule->bytes = malloc(SPAN_SIZE_MAX));
    *span = (struct span){schedule->bytes, block->size, .offset = block->offset};
    return input_read_at(&part->input, block->offset, schedule->bytes, block->size);
}

struct perfrig_error *schedule_push_next(struct schedule *schedule, struct part *parts,
                                         struct record_queue *queue)
{
    const struct block *block = &schedule->blocks.items[schedule->next++];
    struct part *part = &parts[block->part];
    struct span span = {0};
    size_t used;

    TRY(read_block(schedule, block, part, &span));
    record_queue_announce(queue, key_of(block));
    TRY(input_locate(&part->input, span.offset,
                     record_queue_push(queue, span.bytes, span.size, &used)));
    if (schedule->next < schedule->blocks.count)
        record_queue_announce(queue, key_of(block + 1));
    return NULL;
}

void schedule_free(struct schedule *schedule)
{
    VEC_FREE(&schedule->blocks);
    free(schedule->bytes);
}
