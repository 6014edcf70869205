/* Callbacks for a sink whose instance starts with a struct profile. */
#ifndef COMMON_PROFILE_SINK_H
#define COMMON_PROFILE_SINK_H

#include "common/profile/profile.h"

/* Makes an instance of that size, zeroed after the profile. */
struct perfrig_error *profile_sink_open(const struct perfrig_host *host,
                                        struct profile_settings settings, size_t size, void **self);
void profile_sink_close(void *self);
uint32_t profile_sink_needs(void *self);
struct perfrig_error *profile_sink_begin_run(void *self, const struct perfrig_run *run,
                                             const struct perfrig_recording *recording);
struct perfrig_error *profile_sink_samples(void *self, const struct perfrig_sample *const *samples,
                                           size_t count);
struct perfrig_error *profile_sink_end_run(void *self, const struct perfrig_run *run);

#endif
