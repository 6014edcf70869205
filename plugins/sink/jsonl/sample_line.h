/* One SAMPLE record as one line. */
#ifndef SINK_JSONL_SAMPLE_LINE_H
#define SINK_JSONL_SAMPLE_LINE_H

#include "machine_state.h"
#include "tracepoints.h"

struct sample_writer {
    const struct perfrig_host *host;
    bool with_symbols;
    bool with_payloads;
    enum architecture architecture;
    struct tracepoints *tracepoints; /* of this run; may be NULL */
    uint64_t described_source;       /* the data_src that `description` is of */
    struct text description;
};

struct perfrig_error *add_sample_line(struct text *text, struct sample_writer *writer,
                                      const struct perfrig_sample *sample);

#endif
