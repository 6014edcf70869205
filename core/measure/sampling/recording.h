/* Describes a live pass to the sinks, as a perf.data file's header would. */
#ifndef CORE_MEASURE_SAMPLING_RECORDING_H
#define CORE_MEASURE_SAMPLING_RECORDING_H

#include "measure/counters/counters.h"

/* In the counters' arena. */
struct perfrig_error *recording_describe(const struct counters *counters,
                                         struct perfrig_recording *recording);

/*
 * Appends the records that the kernel would have sent, had we been there: the mappings and names of
 * the kernel and of the target's running processes. They are made for the side band's event.
 */
struct perfrig_error *recording_catch_up(const struct plan *plan, const struct target *target,
                                         const struct perfrig_sampled_event *side_band,
                                         struct buffer *records);

#endif
