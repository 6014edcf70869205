#include "stream/record_stream.h"

/* Large enough to write efficiently, and still in the cache from being checked. */
#define RAW_PIECE_SIZE (256 << 10)

struct record_stream {
    struct stream *stream;
    struct record_queue *queue;
};

struct perfrig_error *record_stream_open(struct stream *stream, const struct record_source *source,
                                         struct record_stream **records)
{
    struct record_queue *queue;
    uint32_t needs =
        records_stand_alone(source->recording) ? stream_use_raw(stream) : stream_needs(stream);

    TRY(record_queue_open(source, needs, &queue));
    if (!(*records = malloc(sizeof(**records)))) {
        record_queue_close(queue);
        return error_no_memory();
    }
    **records = (struct record_stream){stream, queue};
    return NULL;
}

void record_stream_close(struct record_stream *records)
{
    if (records)
        record_queue_close(records->queue);
    free(records);
}

void record_batch_deliver(const struct record_batch *batch, struct stream *stream)
{
    if (batch->sample_count)
        stream_samples(stream, batch->samples, batch->sample_count);
    if (batch->record_count)
        stream_records(stream, batch->records, batch->record_count);
}

static struct perfrig_error *deliver_what_is_due(struct record_stream *records)
{
    struct record_batch batch;

    do {
        TRY(record_queue_next(records->queue, &batch));
        record_batch_deliver(&batch, records->stream);
    } while (!record_batch_is_empty(&batch));
    return NULL;
}

struct perfrig_error *record_stream_push(struct record_stream *records, const void *bytes,
                                         size_t size, size_t *used)
{
    const char *start = bytes;
    struct perfrig_error *error = NULL;
    size_t passed = 0;

    for (*used = 0; *used < size && !error;) {
        size_t taken;

        error = record_queue_push(records->queue, start + *used, size - *used, &taken)
                    ?: deliver_what_is_due(records);
        *used += taken;
        /* Only what has been checked and counted. */
        if (*used - passed >= RAW_PIECE_SIZE || *used == size || error) {
            stream_raw(records->stream, start + passed, *used - passed);
            passed = *used;
        }
    }
    return error;
}

struct perfrig_error *record_stream_end_round(struct record_stream *records)
{
    record_queue_end_round(records->queue);
    TRY(deliver_what_is_due(records));
    stream_end_round(records->stream);
    return NULL;
}

struct perfrig_error *record_stream_flush(struct record_stream *records)
{
    record_queue_flush(records->queue);
    return deliver_what_is_due(records);
}

void record_stream_mark_gap(struct record_stream *records)
{
    record_queue_mark_gap(records->queue);
}

const struct perfrig_sample_totals *record_stream_totals(struct record_stream *records)
{
    return record_queue_totals(records->queue);
}
