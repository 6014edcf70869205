/* Samples and other records, as instants. */
#ifndef SINK_TRACE_SAMPLES_H
#define SINK_TRACE_SAMPLES_H

#include "events.h"

struct perfrig_error *trace_samples(void *self, const struct perfrig_sample *const *samples,
                                    size_t count);
struct perfrig_error *trace_records(void *self, const struct perfrig_record *const *records,
                                    size_t count);
/* Draws each thread's last stretch on a CPU. */
void trace_end_threads(struct trace *trace, const struct perfrig_time *time);

#endif
