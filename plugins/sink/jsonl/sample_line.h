/* One SAMPLE record as one line. */
#ifndef SINK_JSONL_SAMPLE_LINE_H
#define SINK_JSONL_SAMPLE_LINE_H

#include "common/tracepoints/tracepoints.h"
#include "machine_state.h"

/* Members that were formatted for one sample, and will do for the next with the same subject. */
struct phrase {
    uint64_t subject;
    struct buffer text;
};

struct sample_writer {
    const struct perfrig_host *host;
    bool with_symbols;
    bool with_inlined;
    bool with_payloads;
    enum architecture architecture;
    struct tracepoints *tracepoints; /* of this run; may be NULL */
    struct phrase event;
    struct phrase comm;
    struct phrase data_source;
    struct phrase symbols[256];
    struct phrase sources[256];
};

struct perfrig_error *add_sample_line(struct buffer *text, struct sample_writer *writer,
                                      const struct perfrig_sample *sample);
/* Frees all that it keeps of a run. */
void sample_writer_reset(struct sample_writer *writer);

#endif
