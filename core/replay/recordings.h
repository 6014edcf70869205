/* Sends recordings through a stream, each as a workload with one run. */
#ifndef CORE_REPLAY_RECORDINGS_H
#define CORE_REPLAY_RECORDINGS_H

#include "replay/perfdata/perf_data.h"
#include "stream/stream.h"

typedef VEC(struct perf_data *) recording_list;

/* They have not been started, and the stream is new. This begins and ends it. */
/* `compared` is NULL, or has distinct names for two recordings, the old one first. */
struct perfrig_error *recordings_replay(const recording_list *recordings, struct registry *registry,
                                        struct stream *stream, const char *const *compared);

#endif
