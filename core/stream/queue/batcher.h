/* What the two ends of a record queue share. */
#ifndef CORE_STREAM_QUEUE_QUEUE_STATE_H
#define CORE_STREAM_QUEUE_QUEUE_STATE_H

#include "stream/queue/deferred.h"
#include "stream/queue/deltas.h"
#include "stream/queue/queue.h"
#include "stream/queue/record_totals.h"

/* Small enough for a batch to be in the first-level cache still when the sinks get it. */
#define BATCH_LIMIT 64
/* What one sample can need, joined to a deferred callchain; and more for the rest of a batch. */
#define SCRATCH_FOR_ONE (2 * DECODE_SCRATCH_WORDS(PERFRIG_RECORD_MAX_SIZE))
#define SCRATCH_WORDS (SCRATCH_FOR_ONE + 8192)

struct record_queue {
    struct record_source source;
    bool wants_samples;
    bool wants_records;
    bool is_ordered;
    bool has_readings;
    struct event_table events;
    struct record_totals totals;
    struct reorder_buffer held;
    struct deltas deltas;
    struct deferred_chains chains;

    /* The way in. */
    uint64_t position;
    uint64_t previous_ns; /* stands in where a record has no time */
    uint64_t latest_ns;
    uint64_t latest_of_last_round_ns;
    uint64_t gaps;
    struct held_record *arrivals;

    /* The way out. */
    struct record_key due; /* all below it is */
    bool is_flushing;
    uint64_t released_ns;
    bool has_overflowed;
    bool has_warned;
    uint64_t untold_losses;

    uint64_t *scratch;
    struct perfrig_sample samples[BATCH_LIMIT];
    struct perfrig_record records[BATCH_LIMIT];
    const struct perfrig_sample *sample_list[BATCH_LIMIT];
    const struct perfrig_record *record_list[BATCH_LIMIT];
};

#endif
