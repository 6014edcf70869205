/*
 * Withholds the counts that throttling may have stopped. It watches only groups that both
 * sample and count; where it is cheap, the plan counts in a group of its own.
 */
#ifndef CORE_MEASURE_SAMPLING_THROTTLE_H
#define CORE_MEASURE_SAMPLING_THROTTLE_H

#include "measure/sampling/sample_rings.h"

/* Looks at the records that are new since the last call. Call it before any are taken. */
struct perfrig_error *throttle_scan(struct sample_ring *ring);
/* After a read of the counters: marks the totals of the interval that began at since_ns. */
struct perfrig_error *throttle_withhold(const sample_ring_list *rings, uint64_t since_ns);

#endif
