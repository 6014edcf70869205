/* The one way from stored data to the sinks, or to a caller: for commands and the library alike. */
#ifndef CORE_REPLAY_REPLAY_H
#define CORE_REPLAY_REPLAY_H

#include <signal.h>

#include "job/job.h"
#include "stream/queue/queue.h"

enum replay_kind {
    REPLAY_REPORT,  /* one results file; or recordings, each of which is a workload */
    REPLAY_COMPARE, /* the second results file or recording, with the first as its baseline */
    REPLAY_MERGE,   /* the results of ranks or hosts, as one */
    REPLAY_WALK,    /* one recording, for replay_walk: there is no job, and no sink */
};

/* All that it points to outlives the replay. */
struct replay_request {
    enum replay_kind kind;
    string_list paths;      /* "-" is standard input */
    struct job_request job; /* its settings and outputs */
    bool adds_default_sink; /* the one that suits the input, if the job has none */
    struct notices *notices;
    const volatile sig_atomic_t *stop; /* once set, it ends the reading of recordings; or NULL */
};

struct replay;

/* Reads what the inputs say of themselves, and opens the sinks without touching their files. */
struct perfrig_error *replay_open(const struct replay_request *request, struct replay **replay);
void replay_close(struct replay *replay);

/* Feeds and finishes the sinks, once. Failed checks and damaged records go to the notices. */
struct perfrig_error *replay_run(struct replay *replay);
/* After replay_run; they last as long as the replay. */
const struct perfrig_results *replay_results(const struct replay *replay);

/*
 * Gives `visit` the batches that `needs` (enum perfrig_need) asks for, until it returns false.
 * Damage is an error, after the last whole record.
 */
struct perfrig_error *replay_walk(struct replay *replay, uint32_t needs, record_visit_fn visit,
                                  void *context);
/* The recording of a REPLAY_WALK, for its description and totals. */
struct perf_data *replay_recording(const struct replay *replay);

#endif
