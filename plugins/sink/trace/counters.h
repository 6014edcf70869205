/* Intervals, as counter tracks. */
#ifndef SINK_TRACE_COUNTERS_H
#define SINK_TRACE_COUNTERS_H

#include "events.h"

struct perfrig_error *trace_interval(void *self, const struct perfrig_interval *interval);
void trace_end_counters(struct trace *trace);

#endif
