/* The counts of events that take waits, which come from the stream and not from a counter. */
#ifndef CORE_MEASURE_OFF_CPU_H
#define CORE_MEASURE_OFF_CPU_H

#include "measure/run.h"

/* After the sink thread has stopped. */
struct perfrig_error *off_cpu_fill_counts(struct run *run, struct stream *stream);

#endif
