/* Exact totals of a run's samples and losses. */
#ifndef CORE_STREAM_QUEUE_RECORD_TOTALS_H
#define CORE_STREAM_QUEUE_RECORD_TOTALS_H

#include <perfrig/results.h>

#include "base/error.h"
#include "lib/arena.h"
#include "records/events.h"

struct record_totals {
    struct arena arena;
    const struct perfrig_recording *recording;
    struct perfrig_event_samples **by_event; /* the attrs of one event share an entry */
    const struct perfrig_event_samples **listed;
    struct perfrig_sample_totals sums;
    uint64_t ring_losses;     /* from LOST records */
    uint64_t restated_losses; /* what perf read from the events when it had finished */
};

struct perfrig_error *record_totals_init(struct record_totals *totals,
                                         const struct perfrig_recording *recording);
void record_totals_free(struct record_totals *totals);

static inline void record_totals_add_samples(struct record_totals *totals, uint32_t event,
                                             uint64_t count, uint64_t period)
{
    totals->by_event[event]->count += count;
    totals->by_event[event]->period += period;
}

/* False for a record that only says again what others have said, and is not to be passed on. */
bool record_totals_add_record(struct record_totals *totals, const struct perfrig_record *record);
/* Losses that no LOST record has told of, since the last call. */
uint64_t record_totals_take_untold_losses(struct record_totals *totals);
const struct perfrig_sample_totals *record_totals_get(struct record_totals *totals);

#endif
