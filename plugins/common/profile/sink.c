#include "common/profile/sink.h"

#include <stdlib.h>

#include "common/try.h"

struct perfrig_error *profile_sink_open(const struct perfrig_host *host,
                                        struct profile_settings settings, size_t size, void **self)
{
    TRY_ALLOC(host, *self = calloc(1, size));

    struct perfrig_error *error = profile_init(*self, host, settings);
    if (error)
        profile_sink_close(*self);
    return error;
}

void profile_sink_close(void *self)
{
    profile_free(self);
    free(self);
}

uint32_t profile_sink_needs(void *self)
{
    (void)self;
    return PROFILE_NEEDS;
}

struct perfrig_error *profile_sink_begin_run(void *self, const struct perfrig_run *run,
                                             const struct perfrig_recording *recording)
{
    return profile_begin_run(self, run, recording);
}

struct perfrig_error *profile_sink_samples(void *self, const struct perfrig_sample *const *samples,
                                           size_t count)
{
    return profile_add(self, samples, count);
}

struct perfrig_error *profile_sink_end_run(void *self, const struct perfrig_run *run)
{
    profile_end_run(self, run);
    return NULL;
}
