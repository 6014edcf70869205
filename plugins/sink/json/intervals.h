/* Intervals wait here, as text, because workloads take turns but the document lists them apart. */
#ifndef SINK_JSON_INTERVALS_H
#define SINK_JSON_INTERVALS_H

#include "common/render/document.h"

/* A zeroed one is empty. */
struct intervals {
    struct buffer lines; /* each ends in a NUL */
    size_t run_start;    /* where those of the current run begin */
    void *runs;          /* a tsearch tree */
};

/* Both return false when memory has run out. */
bool intervals_add(struct intervals *intervals, const struct perfrig_interval *interval);
bool intervals_end_run(struct intervals *intervals, const struct perfrig_run *run);
/* Puts the run's "intervals", if it has any. */
void intervals_put(const struct intervals *intervals, const struct perfrig_run *run,
                   struct document *document);
void intervals_free(struct intervals *intervals);

#endif
