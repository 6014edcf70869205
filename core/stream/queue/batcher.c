/* The way out of a record queue. All that is held was checked on its way in. */
#include "stream/queue/batcher.h"

enum step {
    STEP_TAKEN,
    STEP_WAIT,
    STEP_NO_MEMORY,
};

static bool is_overfull(const struct record_queue *queue)
{
    return queue->held.footprint > queue->source.hold_limit;
}

static bool is_due(struct record_queue *queue, const struct block_head *head)
{
    if (!queue->is_ordered || queue->is_flushing || record_key_less(head->key, queue->due))
        return true;
    if (!is_overfull(queue))
        return false;
    queue->has_overflowed = true;
    return true;
}

static void warn_of_disorder(struct record_queue *queue)
{
    struct notices *notices = queue->source.notices;

    queue->has_warned = true;
    if (notices && queue->has_overflowed)
        notices_warn(notices,
                     "some samples are out of time order, since sorting them would take more than "
                     "%zu MB of memory; totals are exact, but a few names may be wrong",
                     queue->source.hold_limit >> 20);
    else if (notices)
        notices_warn(notices, "some samples are out of time order, since they were written late; "
                              "totals are exact, but a few names may be wrong");
}

static void note_release(struct record_queue *queue, uint64_t time_ns)
{
    if (time_ns >= queue->released_ns)
        queue->released_ns = time_ns;
    else if (time_ns && !queue->has_warned)
        warn_of_disorder(queue);
}

static enum step release_sample(struct record_queue *queue, const struct record_block *block,
                                uint64_t **scratch, struct record_batch *batch)
{
    struct perfrig_sample *sample = &queue->samples[batch->sample_count];

    decode_sample(&queue->events.layouts[block->oldest->event],
                  block->bytes + block->oldest->offset, scratch, sample);
    if (sample_awaits_chain(sample) && !deferred_join(&queue->chains, scratch, sample)) {
        if (!queue->is_flushing && !is_overfull(queue))
            return STEP_WAIT;
        deferred_give_up(sample);
    }
    if (sample->value_count) {
        if (!deltas_fill(&queue->deltas, &queue->events, block->gaps_before, sample))
            return STEP_NO_MEMORY;
        if (queue->source.deltas_are_per_cpu)
            sample->flags |= PERFRIG_SAMPLE_DELTAS_PER_CPU;
    }
    batch->sample_count++;
    return STEP_TAKEN;
}

static void name_values(const struct event_table *events, struct perfrig_record *record)
{
    struct perfrig_value *values = (struct perfrig_value *)record->as.read.values;

    for (size_t i = 0; i < record->as.read.value_count; i++) {
        const struct layout *layout = event_table_by_id(events, values[i].id);

        values[i].event = layout ? layout->event : NULL;
    }
}

static enum step release_record(struct record_queue *queue, const struct record_block *block,
                                uint64_t **scratch, struct record_batch *batch)
{
    struct perfrig_record *record = &queue->records[batch->record_count];

    decode_record(&queue->events.layouts[block->oldest->event],
                  block->bytes + block->oldest->offset, scratch, record);
    if (record->type == PERFRIG_RECORD_CALLCHAIN_DEFERRED) {
        deferred_remove(&queue->chains, record);
        return STEP_TAKEN;
    }
    if (queue->has_readings && !deltas_note_record(&queue->deltas, record))
        return STEP_NO_MEMORY;
    if (record->type == PERFRIG_RECORD_READ)
        name_values(&queue->events, record);
    /* A loss of none only marks a break for the deltas. */
    if (queue->wants_records &&
        (record->type != PERFRIG_RECORD_LOST_SAMPLES || record->as.lost.count))
        batch->record_count++;
    return STEP_TAKEN;
}

static void release_untold_losses(struct record_queue *queue, struct record_batch *batch)
{
    const struct perfrig_sampled_event *event = queue->events.sampler->event;
    uint64_t id = event->id_count ? event->ids[0] : 0;

    queue->records[batch->record_count++] = (struct perfrig_record){
        .event = event,
        .type = PERFRIG_RECORD_LOST,
        .fields = queue->released_ns ? PERFRIG_FIELD_TIME : 0,
        .time_ns = queue->released_ns,
        .id = id,
        .as.lost = {id, queue->untold_losses},
    };
    queue->untold_losses = 0;
}

struct perfrig_error *record_queue_next(struct record_queue *queue, struct record_batch *batch)
{
    const uint64_t *scratch_limit = queue->scratch + SCRATCH_WORDS - SCRATCH_FOR_ONE;
    uint64_t *scratch = queue->scratch;
    const struct block_head *head;

    *batch = (struct record_batch){.samples = queue->sample_list, .records = queue->record_list};
    reorder_buffer_sweep(&queue->held);
    while ((head = reorder_buffer_peek(&queue->held)) && is_due(queue, head)) {
        const struct record_block *block = head->block;
        bool is_sample = load_u32(block->bytes + block->oldest->offset, queue->source.is_swapped) ==
                         PERFRIG_RECORD_SAMPLE;

        if (record_batch_is_empty(batch))
            scratch = queue->scratch;
        else if ((is_sample ? batch->record_count : batch->sample_count) ||
                 batch->sample_count + batch->record_count == BATCH_LIMIT ||
                 scratch > scratch_limit)
            break;

        enum step step = is_sample ? release_sample(queue, block, &scratch, batch)
                                   : release_record(queue, block, &scratch, batch);
        TRY_ALLOC(step != STEP_NO_MEMORY);
        if (step == STEP_WAIT)
            break;
        note_release(queue, head->key.time_ns);
        reorder_buffer_pop(&queue->held);
    }
    if (queue->untold_losses && queue->wants_records && record_batch_is_empty(batch))
        release_untold_losses(queue, batch);
    return NULL;
}
