/*
 * perf takes a group member's share of a sample to be the rise of its total since the sample before
 * with that id. The kernel's totals do not allow that where each thread has its own, or where
 * samples are missing, so the file gets the running sums of the deltas instead.
 */
#ifndef SINK_PERFDATA_TOTALS_H
#define SINK_PERFDATA_TOTALS_H

#include "common/render/write.h"
#include "lib/pair_map.h"

/* A zeroed one is empty. */
struct totals {
    struct pair_map sums;
    struct buffer values; /* of the latest sample */
};

/* Whether the totals of this event's group are replaced. */
bool totals_are_replaced(const struct perfrig_recording *recording, size_t index);
/* The sample's values for the file, which last until the next call. NULL without memory. */
const struct perfrig_value *totals_advance(struct totals *totals,
                                           const struct perfrig_sample *sample);
void totals_free(struct totals *totals);

#endif
