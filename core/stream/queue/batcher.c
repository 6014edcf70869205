#include "stream/queue/batcher.h"

enum step {
    STEP_TAKEN,
    STEP_WAIT,
    STEP_NO_MEMORY,
};

static bool is_overfull(const struct batcher *batcher)
{
    return batcher->held.footprint > batcher->hold_limit;
}

static bool is_due(struct batcher *batcher, const struct block_head *head)
{
    if (!batcher->is_ordered || batcher->is_flushing || record_key_less(head->key, batcher->due))
        return true;
    if (!is_overfull(batcher))
        return false;
    batcher->has_overflowed = true;
    return true;
}

static void warn_of_disorder(struct batcher *batcher)
{
    struct notices *notices = batcher->notices;

    batcher->has_warned = true;
    if (notices && batcher->has_overflowed)
        notices_warn(notices,
                     "some samples are out of time order, since sorting them would take more than "
                     "%zu MB of memory; totals are exact, but a few names may be wrong",
                     batcher->hold_limit >> 20);
    else if (notices)
        notices_warn(notices, "some samples are out of time order, since they were written late; "
                              "totals are exact, but a few names may be wrong");
}

static void note_release(struct batcher *batcher, uint64_t time_ns)
{
    if (time_ns >= batcher->released_ns)
        batcher->released_ns = time_ns;
    else if (time_ns && !batcher->has_warned)
        warn_of_disorder(batcher);
}

static enum step release_sample(struct batcher *batcher, const struct record_block *block,
                                uint64_t **scratch, struct record_batch *batch)
{
    struct perfrig_sample *sample = &batcher->samples[batch->sample_count];

    decode_sample(&batcher->events.layouts[block->oldest->event],
                  block->bytes + block->oldest->offset, scratch, sample);
    if (sample_awaits_chain(sample) && !deferred_join(&batcher->chains, scratch, sample)) {
        if (!batcher->is_flushing && !is_overfull(batcher))
            return STEP_WAIT;
        deferred_give_up(sample);
    }
    if (sample->value_count) {
        if (!deltas_fill(&batcher->deltas, &batcher->events, block->gaps_before, sample))
            return STEP_NO_MEMORY;
        if (batcher->deltas_are_per_cpu)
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

static enum step release_record(struct batcher *batcher, const struct record_block *block,
                                uint64_t **scratch, struct record_batch *batch)
{
    struct perfrig_record *record = &batcher->records[batch->record_count];

    decode_record(&batcher->events.layouts[block->oldest->event],
                  block->bytes + block->oldest->offset, scratch, record);
    if (record->type == PERFRIG_RECORD_CALLCHAIN_DEFERRED) {
        deferred_remove(&batcher->chains, record);
        return STEP_TAKEN;
    }
    if (batcher->has_readings && !deltas_note_record(&batcher->deltas, record))
        return STEP_NO_MEMORY;
    if (record->type == PERFRIG_RECORD_READ)
        name_values(&batcher->events, record);
    /* A loss of none only marks a break for the deltas. */
    if (batcher->wants_records &&
        (record->type != PERFRIG_RECORD_LOST_SAMPLES || record->as.lost.count))
        batch->record_count++;
    return STEP_TAKEN;
}

static void release_untold_losses(struct batcher *batcher, struct record_batch *batch)
{
    const struct perfrig_sampled_event *event = batcher->events.sampler->event;
    uint64_t id = event->id_count ? event->ids[0] : 0;

    batcher->records[batch->record_count++] = (struct perfrig_record){
        .event = event,
        .type = PERFRIG_RECORD_LOST,
        .fields = batcher->released_ns ? PERFRIG_FIELD_TIME : 0,
        .time_ns = batcher->released_ns,
        .id = id,
        .as.lost = {id, batcher->untold_losses},
    };
    batcher->untold_losses = 0;
}

struct perfrig_error *batcher_next(struct batcher *batcher, struct record_batch *batch)
{
    const uint64_t *scratch_limit = batcher->scratch + SCRATCH_WORDS - SCRATCH_FOR_ONE;
    uint64_t *scratch = batcher->scratch;
    bool is_swapped = batcher->events.sampler->is_swapped;
    const struct block_head *head;

    *batch =
        (struct record_batch){.samples = batcher->sample_list, .records = batcher->record_list};
    reorder_buffer_sweep(&batcher->held);
    while ((head = reorder_buffer_peek(&batcher->held)) && is_due(batcher, head)) {
        const struct record_block *block = head->block;
        bool is_sample =
            load_u32(block->bytes + block->oldest->offset, is_swapped) == PERFRIG_RECORD_SAMPLE;

        if (record_batch_is_empty(batch))
            scratch = batcher->scratch;
        else if ((is_sample ? batch->record_count : batch->sample_count) ||
                 batch->sample_count + batch->record_count == BATCH_LIMIT ||
                 scratch > scratch_limit)
            break;

        enum step step = is_sample ? release_sample(batcher, block, &scratch, batch)
                                   : release_record(batcher, block, &scratch, batch);
        TRY_ALLOC(step != STEP_NO_MEMORY);
        if (step == STEP_WAIT)
            break;
        note_release(batcher, head->key.time_ns);
        reorder_buffer_pop(&batcher->held);
    }
    if (batcher->untold_losses && batcher->wants_records && record_batch_is_empty(batch))
        release_untold_losses(batcher, batch);
    return NULL;
}
