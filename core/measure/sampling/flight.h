/* The flight recorder: dumps backward rings, oldest record first. */
#ifndef CORE_MEASURE_SAMPLING_FLIGHT_H
#define CORE_MEASURE_SAMPLING_FLIGHT_H

#include "job/metrics.h"
#include "measure/sampling/sample_rings.h"

struct trigger {
    const struct job_sampling *policy;
    bool has_fired; /* and has not been armed again since */
    uint64_t fired_at_ns;
};

struct flight {
    VEC(struct trigger) triggers;
    struct metrics *metrics;
    /* Kept back for the next dump, so that its samples meet the mappings of their own time. */
    struct buffer side_band;
};

/* Close it even after an error. */
struct perfrig_error *flight_open(const struct job *job, const sample_ring_list *rings,
                                  struct arena *arena, struct flight *flight);
void flight_close(struct flight *flight);

/* Whether a trigger has just turned true. */
struct perfrig_error *flight_check_triggers(struct flight *flight,
                                            const struct perfrig_interval *interval, bool *fires);

/*
 * Gives the records that no dump has had yet, with the side band kept back, in time order.
 * *has_gap says that some between the last dump and these were overwritten.
 */
struct perfrig_error *flight_dump(struct flight *flight, const sample_ring_list *rings,
                                  struct buffer *records, bool *has_gap);

#endif
