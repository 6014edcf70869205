/* Callbacks for a sink whose instance starts with a struct profile. */
#ifndef COMMON_PROFILE_SINK_H
#define COMMON_PROFILE_SINK_H

#include "common/profile/profile.h"

/* Makes an instance of that size, zeroed after the profile. */
struct perfrig_error *profile_sink_open(const struct perfrig_host *host,
                                        struct profile_settings settings, size_t size, void **self);
void profile_sink_close(void *self);
uint32_t profile_sink_needs(void *self);
uint32_t profile_sink_needs_stacks(void *self);
struct perfrig_error *profile_sink_begin(void *self, const struct perfrig_results *results);
struct perfrig_error *profile_sink_begin_run(void *self, const struct perfrig_run *run,
                                             const struct perfrig_recording *recording);
struct perfrig_error *profile_sink_samples(void *self, const struct perfrig_sample *const *samples,
                                           size_t count);
struct perfrig_error *profile_sink_end_run(void *self, const struct perfrig_run *run);

typedef struct perfrig_error *(*profile_draw_fn)(struct buffer *text, struct profile *profile,
                                                 const struct profile_series *series);

/* For a terminal: writes each series that has samples under its heading, and then the footer. */
struct perfrig_error *profile_sink_draw(struct profile *profile,
                                        const struct perfrig_results *results,
                                        profile_draw_fn draw);
/* For a format with no room for notes: warns of these lines, each ending in a NUL, and of losses
 * and gaps. */
struct perfrig_error *profile_sink_warn(const struct profile *profile, struct buffer *lines);

#endif
