/* The fields of a tracepoint's raw data, by the formats that the recording brings. */
#ifndef SINK_JSONL_TRACEPOINTS_H
#define SINK_JSONL_TRACEPOINTS_H

#include "common/render/write.h"

struct tracepoints;

static inline bool has_tracepoint_data(const struct perfrig_sampled_event *event)
{
    const uint32_t type_tracepoint = 2;

    return event->attr->type == type_tracepoint && event->attr->sample_type & PERFRIG_FIELD_RAW;
}

/* Warns of each tracepoint whose fields cannot be given. *tracepoints may stay NULL. */
struct perfrig_error *tracepoints_open(const struct perfrig_host *host,
                                       const struct perfrig_recording *recording,
                                       struct tracepoints **tracepoints);
void tracepoints_close(struct tracepoints *tracepoints);
void add_tracepoint(struct buffer *text, const struct tracepoints *tracepoints,
                    const struct perfrig_sample *sample);

#endif
