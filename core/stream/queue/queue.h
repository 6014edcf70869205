/* Record bytes go in; checked and counted, they come out as batches of samples and records. */
#ifndef CORE_STREAM_QUEUE_QUEUE_H
#define CORE_STREAM_QUEUE_QUEUE_H

#include <perfrig/sink.h>

#include "stream/queue/batcher.h"

#define QUEUE_HOLD_LIMIT (20 << 20)
/* One push takes records until it has this many bytes. */
#define QUEUE_PUSH_SIZE (64 << 10)

struct record_queue;

/* Records whose length is sound, but whose fields are not. */
struct unparsed_records {
    uint64_t count;
    uint64_t sample_count; /* of those */
    uint32_t first_type;
};

static inline void unparsed_records_add(struct unparsed_records *unparsed, uint32_t type)
{
    if (!unparsed->count++)
        unparsed->first_type = type;
    unparsed->sample_count += type == PERFRIG_RECORD_SAMPLE;
}

struct record_source {
    const struct perfrig_recording *recording; /* outlives the queue; its events may gain ids */
    const char *arch;
    bool is_swapped;         /* written in the other byte order */
    bool deltas_are_per_cpu; /* group readings follow a CPU, though the target is a task */
    size_t hold_limit;       /* the bytes held back for time order; 0 for QUEUE_HOLD_LIMIT */
    struct notices *notices; /* told if that order could not be kept; may be NULL */
    /* Counts the records that cannot be parsed, which are then skipped. If NULL, they are damage.
     */
    struct unparsed_records *unparsed;
};

/* True if no sample of it needs another record to be understood. */
bool records_stand_alone(const struct perfrig_recording *recording);

/* needs is enum perfrig_need: what is not needed is only checked and counted. */
struct perfrig_error *record_queue_open(const struct record_source *source, uint32_t needs,
                                        struct record_queue **queue);
void record_queue_close(struct record_queue *queue);
bool record_queue_is_ordered(const struct record_queue *queue);

/*
 * Takes whole records from the start of the bytes, and sets *used. On PERFRIG_BAD_INPUT that is the
 * offset of the damaged one, and those before it were taken. Take the batches before the next push.
 */
struct perfrig_error *record_queue_push(struct record_queue *queue, const void *bytes, size_t size,
                                        size_t *used);
/* The next batch that is due; empty if there is none. */
struct perfrig_error *record_queue_next(struct record_queue *queue, struct record_batch *batch);

/* Every ring has been read once more: what is older than the round before is due. */
void record_queue_end_round(struct record_queue *queue);
/* All that is held is due. */
void record_queue_flush(struct record_queue *queue);
/* Samples are missing before the next push, so those that follow have no deltas at first. */
void record_queue_mark_gap(struct record_queue *queue);

/*
 * For sources that can be read twice, in place of rounds. Inspecting is a push that keeps nothing,
 * may check less, and gives the earliest time. A source that then pushes its blocks in the order of
 * their keys announces each one first, which makes all that is older due.
 */
struct perfrig_error *record_queue_inspect(struct record_queue *queue, const void *bytes,
                                           size_t size, size_t *used, uint64_t *earliest_ns);
void record_queue_announce(struct record_queue *queue, struct record_key block);

/* So far, without coverage. They last as long as the queue. */
const struct perfrig_sample_totals *record_queue_totals(struct record_queue *queue);

#endif
