/* Moves one pass's samples from the kernel's rings to the sinks. */
#ifndef CORE_MEASURE_SAMPLING_SAMPLER_H
#define CORE_MEASURE_SAMPLING_SAMPLER_H

#include <poll.h>

#include "measure/counters/counters.h"
#include "stream/sink_thread.h"

/* NULL stands for a pass that samples nothing; the calls marked "or NULL" take it. */
struct sampler;

/* Close it even after an error. */
struct perfrig_error *sampler_open(struct counters *counters, struct sampler **sampler);
/* Or NULL. After the sink thread has stopped. */
void sampler_close(struct sampler *sampler);
/* Or NULL, which gives NULL. */
struct perfrig_recording *sampler_recording(struct sampler *sampler);

/* Once the sinks know of the run, and the side band is on. */
struct perfrig_error *sampler_start(struct sampler *sampler, const struct target *target,
                                    struct stream *stream, struct sink_thread *sink_thread);

/* Or NULL, for these four. The entries of fds are the sampler's own from one poll to the next. */
size_t sampler_poll_count(const struct sampler *sampler);
uint64_t sampler_deadline(const struct sampler *sampler);
struct perfrig_error *sampler_serve(struct sampler *sampler, struct pollfd *fds);
struct perfrig_error *sampler_see_interval(struct sampler *sampler,
                                           const struct perfrig_interval *interval);
/* Or NULL. After the read that ends an interval: marks the counts that throttling stopped in it. */
struct perfrig_error *sampler_withhold_throttled(struct sampler *sampler, uint64_t read_at_ns);
/* Or NULL. False if there is no flight recorder. */
bool sampler_ask_for_dump(struct sampler *sampler, const char *cause);

/* After the counters' last read: sends all that is left. */
struct perfrig_error *sampler_finish(struct sampler *sampler);
/* False if it only follows switches. */
bool sampler_takes_samples(const struct sampler *sampler);
/* After the sink thread has stopped; without coverage. */
const struct perfrig_sample_totals *sampler_totals(struct sampler *sampler);
/* How many threads and children started; NaN if no sink needed the records that tell. */
double sampler_new_tasks(const struct sampler *sampler);

#endif
