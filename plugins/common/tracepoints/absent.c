#include "tracepoints.h"

struct perfrig_error *tracepoints_open(const struct perfrig_host *host,
                                       const struct perfrig_recording *recording,
                                       struct tracepoints **tracepoints)
{
    (void)recording;
    *tracepoints = NULL;
    host->warn(host, "tracepoint fields are left out: install libtraceevent-dev, and build again");
    return NULL;
}

void tracepoints_close(struct tracepoints *tracepoints)
{
    (void)tracepoints;
}

bool tracepoints_have_format(const struct tracepoints *tracepoints,
                             const struct perfrig_sampled_event *event)
{
    (void)tracepoints, (void)event;
    return false;
}

bool tracepoints_next_value(const struct tracepoints *tracepoints,
                            const struct perfrig_sample *sample, struct tracepoint_value *value)
{
    (void)tracepoints, (void)sample, (void)value;
    return false;
}
