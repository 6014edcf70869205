/* What group members counted between one sample and the next. A zeroed struct is ready. */
#ifndef CORE_STREAM_QUEUE_DELTAS_H
#define CORE_STREAM_QUEUE_DELTAS_H

#include "lib/arena.h"
#include "records/events.h"

struct deltas {
    struct arena arena;
    struct pair_map counters; /* the last total of each */
    struct pair_map marks;    /* the moment of the last loss or fork of each kind */
    uint64_t moment;          /* counts the records that were noted */
    uint64_t last_mark;
    uint64_t last_loss;
    uint64_t last_loss_anywhere; /* of those that cannot be tied to a CPU */
};

/* Samples and records must come in the order in which they happened. False without memory. */
bool deltas_note_record(struct deltas *deltas, const struct perfrig_record *record);
/* Sets its values' events and deltas. `gaps` counts the breaks in the recording before it. */
bool deltas_fill(struct deltas *deltas, const struct event_table *events, uint64_t gaps,
                 struct perfrig_sample *sample);
void deltas_free(struct deltas *deltas);

#endif
