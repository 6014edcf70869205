/* Turns a run's record bytes into ordered samples and records for the stream. */
#ifndef CORE_STREAM_RECORD_STREAM_H
#define CORE_STREAM_RECORD_STREAM_H

#include "stream/queue/queue.h"
#include "stream/stream.h"

struct record_stream;

/* For a live run, between stream_begin_run and stream_end_run. */
struct perfrig_error *record_stream_open(struct stream *stream, const struct record_source *source,
                                         struct record_stream **records);
void record_stream_close(struct record_stream *records);

/*
 * Takes a run of whole kernel records, which need not outlive the call. On an error, *used is the
 * offset of the damaged one.
 */
struct perfrig_error *record_stream_push(struct record_stream *records, const void *bytes,
                                         size_t size, size_t *used);
/* Every ring has been read once more: what is older than the round before can go out. */
struct perfrig_error *record_stream_end_round(struct record_stream *records);
/* Sends out all that is held back. */
struct perfrig_error *record_stream_flush(struct record_stream *records);
/* Samples are missing from here on, as after overwriting, so the next ones have no deltas. */
void record_stream_mark_gap(struct record_stream *records);
/* So far, without coverage. They last as long as the record stream. */
const struct perfrig_sample_totals *record_stream_totals(struct record_stream *records);

void record_batch_deliver(const struct record_batch *batch, struct stream *stream);

#endif
