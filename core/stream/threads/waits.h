/* Follows each thread on and off the CPU, and makes a sample of each wait. */
#ifndef CORE_STREAM_THREADS_WAITS_H
#define CORE_STREAM_THREADS_WAITS_H

#include <perfrig/results.h>

#include "base/error.h"
#include "stream/threads/wait_sources.h"

struct waits;

typedef void (*wait_fn)(void *context, const struct perfrig_sample *sample);

/*
 * *waits stays NULL if the recording has no switches, or if neither its job nor `is_wanted` asked
 * for them. The recording outlives it. Nothing before delay_ns is counted.
 */
struct perfrig_error *waits_open(const struct perfrig_recording *recording, bool is_wanted,
                                 uint64_t delay_ns, wait_fn deliver, void *context,
                                 struct waits **waits);
void waits_close(struct waits *waits);
/* The same recording, with an event for the waits if it had none. */
const struct perfrig_recording *waits_recording(const struct waits *waits);

/* Whether it has any use for the event's samples. */
bool waits_need(const struct waits *waits, const struct perfrig_sampled_event *event);
/* In time order. */
struct perfrig_error *waits_take_sample(struct waits *waits, const struct perfrig_sample *sample);
struct perfrig_error *waits_take_record(struct waits *waits, const struct perfrig_record *record);

/* Ends the waits that are still open. *time lasts until close, and is NULL if switches were lost.
 */
struct perfrig_error *waits_finish(struct waits *waits, const struct perfrig_time **time);
/* Counts the waits among the samples, in place of those that only served them. */
struct perfrig_error *waits_adjust_totals(struct waits *waits,
                                          struct perfrig_sample_totals *totals);

#endif
