/* Tracepoint formats, in the form that perf.data keeps them. */
#ifndef CORE_MACHINE_TRACING_DATA_H
#define CORE_MACHINE_TRACING_DATA_H

#include "machine/machine.h"

/*
 * Appends the formats of those attrs that are tracepoints, for perfrig_recording.tracing_data.
 * Where there are none it appends nothing, and reads nothing.
 */
struct perfrig_error *machine_tracing_data(struct machine *machine,
                                           const struct perfrig_attr *const *attrs, size_t count,
                                           struct buffer *data);

#endif
