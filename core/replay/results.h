/* Sends saved results through a stream. */
#ifndef CORE_REPLAY_RESULTS_H
#define CORE_REPLAY_RESULTS_H

#include "results/saved.h"
#include "stream/stream.h"

/*
 * For a report: gives the request the stored sections that it needs. Checks, and metrics that use
 * variables, are left out unless its settings change either, since their outcomes are stored too
 * and their variables may now be unset.
 */
struct perfrig_error *results_fill_request(struct arena *arena,
                                           const struct perfrig_results *results,
                                           struct job_request *request);

/*
 * The results come from saved_load or saved_parse. The stream is new, and its job was loaded
 * with their sections as `stored`. This begins and ends it. Stored verdicts stand, with no need
 * for their baseline files, unless the job changes their check or a metric.
 */
struct perfrig_error *results_replay(const struct perfrig_results *results, struct stream *stream);

#endif
