/* Joins samples to the user callchains that the kernel gives later. A zeroed struct is empty. */
#ifndef CORE_STREAM_QUEUE_DEFERRED_H
#define CORE_STREAM_QUEUE_DEFERRED_H

#include "records/decode.h"

struct deferred_chains {
    void *tree;
};

static inline bool sample_awaits_chain(const struct perfrig_sample *sample)
{
    return sample->callchain_length >= 2 &&
           sample->callchain[sample->callchain_length - 2] == CALLCHAIN_MARKER_DEFERRED;
}

/* Copies a CALLCHAIN_DEFERRED record's chain. False without memory. */
bool deferred_add(struct deferred_chains *chains, const struct perfrig_record *record);
/* For when that record's own turn has come: no sample after it can need it. */
void deferred_remove(struct deferred_chains *chains, const struct perfrig_record *record);
/* Builds the whole chain at *scratch. False, with nothing changed, if the rest is not known yet. */
bool deferred_join(const struct deferred_chains *chains, uint64_t **scratch,
                   struct perfrig_sample *sample);
/* Leaves the kernel's part, and takes away the cookie, which is no address. */
void deferred_give_up(struct perfrig_sample *sample);
void deferred_free(struct deferred_chains *chains);

#endif
