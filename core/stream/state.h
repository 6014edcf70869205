/* What the parts of a stream share. */
#ifndef CORE_STREAM_STATE_H
#define CORE_STREAM_STATE_H

#include "stream/analysis/checks.h"
#include "stream/outlet.h"
#include "stream/sideband.h"
#include "stream/stream.h"

/* For the sinks that get a file for each dump. */
struct dump_files {
    bool are_wanted;
    bool is_open;
    uint64_t made; /* counts on through repeats, so that no file is written twice */
    struct sideband sideband;
    struct arena arena; /* of the open dump */
    struct perfrig_sample_totals totals;
    struct perfrig_event_samples *event_totals; /* by the recording's index */
};

struct stream {
    struct registry *registry;
    const struct job *job;
    struct notices *notices;
    VEC(struct outlet) outlets;
    uint32_t needs;
    struct symbols *symbols; /* NULL unless a sink needs them */
    struct store store;
    struct checks checks;
    struct perfrig_run run; /* as it began */
    const struct perfrig_recording *recording;
    struct dump_files dumps;
};

/* Opens the output of the outlet's instance. */
struct perfrig_error *stream_start_output(struct stream *stream, struct outlet *outlet);
/* Brings the results' warnings up to date. */
struct perfrig_error *stream_gather_warnings(struct stream *stream);

/* Decides which outlets are per dump. */
void dump_files_choose(struct stream *stream);
struct perfrig_error *dump_files_open(struct stream *stream);
void dump_files_take_samples(struct stream *stream, const struct perfrig_sample *const *samples,
                             size_t count);
struct perfrig_error *dump_files_take_record(struct stream *stream,
                                             const struct perfrig_record *record);
struct perfrig_error *dump_files_finish(struct stream *stream);
void dump_files_free(struct dump_files *dumps);

#endif
