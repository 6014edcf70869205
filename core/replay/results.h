/* Sends saved results through a stream. */
#ifndef CORE_REPLAY_RESULTS_H
#define CORE_REPLAY_RESULTS_H

#include "replay/perfdata/input.h"
#include "results/saved.h"
#include "stream/stream.h"

/* For an input that has been found not to be a recording. The results live in the arena. */
struct perfrig_error *results_load(struct arena *arena, struct input *input,
                                   const struct perfrig_results **results);
/* The runs that ended well may look fine, but the job that made the file did not pass. */
void results_report_failures(struct notices *notices, const char *path,
                             const struct perfrig_results *results);

/*
 * Gives the request the stored sections that it needs. Checks, and metrics that use variables, are
 * left out unless they are judged anew or its settings change either, since their outcomes are
 * stored too and their variables may now be unset.
 */
struct perfrig_error *results_fill_request(struct arena *arena,
                                           const struct perfrig_results *results, bool judges_anew,
                                           struct job_request *request);

/*
 * The results come from saved_load or saved_parse. The stream is new, and its job was loaded
 * with their sections as `stored`. This begins and ends it. Stored verdicts stand, with no need
 * for their baseline files, unless the job changes their check or a metric.
 */
struct perfrig_error *results_replay(const struct perfrig_results *results, struct stream *stream);

#endif
