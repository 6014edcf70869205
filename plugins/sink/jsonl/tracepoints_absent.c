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

void add_tracepoint(struct buffer *text, const struct tracepoints *tracepoints,
                    const struct perfrig_sample *sample)
{
    (void)text, (void)tracepoints, (void)sample;
}
