/* The way out of a record queue: checked records are held until they are due, and then decoded. */
#ifndef CORE_STREAM_QUEUE_BATCHER_H
#define CORE_STREAM_QUEUE_BATCHER_H

#include "base/notices.h"
#include "stream/queue/deferred.h"
#include "stream/queue/deltas.h"
#include "stream/queue/reorder_buffer.h"

/* Small enough for a batch to be in the first-level cache still when the sinks get it. */
#define BATCH_LIMIT 64
/* What one sample can need, joined to a deferred callchain; and more for the rest of a batch. */
#define SCRATCH_FOR_ONE (2 * DECODE_SCRATCH_WORDS(PERFRIG_RECORD_MAX_SIZE))
#define SCRATCH_WORDS (SCRATCH_FOR_ONE + 8192)

/* Samples or records, never both. They last until the queue's next call. */
struct record_batch {
    const struct perfrig_sample *const *samples;
    size_t sample_count;
    const struct perfrig_record *const *records;
    size_t record_count;
};

/* False once it has had enough. */
typedef bool (*record_visit_fn)(void *context, const struct record_batch *batch);

static inline bool record_batch_is_empty(const struct record_batch *batch)
{
    return !batch->sample_count && !batch->record_count;
}

/* Its queue sets it up, adds to what is held, and says what is due. */
struct batcher {
    struct event_table events;
    struct notices *notices; /* may be NULL */
    size_t hold_limit;
    bool wants_records;
    bool is_ordered;
    bool has_readings;
    bool deltas_are_per_cpu;

    struct reorder_buffer held;
    struct deferred_chains chains;
    struct record_key due; /* all below it is */
    bool is_flushing;
    uint64_t untold_losses;

    struct deltas deltas;
    uint64_t released_ns;
    bool has_overflowed;
    bool has_warned;
    uint64_t *scratch;
    struct perfrig_sample samples[BATCH_LIMIT];
    struct perfrig_record records[BATCH_LIMIT];
    const struct perfrig_sample *sample_list[BATCH_LIMIT];
    const struct perfrig_record *record_list[BATCH_LIMIT];
};

struct perfrig_error *batcher_next(struct batcher *batcher, struct record_batch *batch);

#endif
