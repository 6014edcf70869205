/* A sink with %n in its path lives through a whole job for each dump of a flight recorder. */
#ifndef CORE_STREAM_DUMP_FILES_H
#define CORE_STREAM_DUMP_FILES_H

#include "plugin/sink.h"
#include "results/store.h"
#include "stream/sideband.h"

struct dump_files {
    const sink_list *sinks;
    struct store *store;
    struct notices *notices;
    struct symbols *symbols; /* may be NULL */

    bool are_wanted;
    uint64_t made; /* counts on through repeats, so that no file is written twice */
    struct sideband sideband;

    const struct perfrig_run *run; /* NULL unless a dump is open; the rest is that dump's */
    struct arena arena;
    struct perfrig_sample_totals totals;
    struct perfrig_event_samples *event_totals; /* by the recording's index */
};

/* Given the first three members: decides which sinks are per dump. */
void dump_files_choose(struct dump_files *dumps, const struct job *job);
struct perfrig_error *dump_files_open(struct dump_files *dumps, const struct perfrig_run *run,
                                      const struct perfrig_recording *recording);
void dump_files_take_samples(struct dump_files *dumps, const struct perfrig_sample *const *samples,
                             size_t count);
struct perfrig_error *dump_files_take_record(struct dump_files *dumps,
                                             const struct perfrig_record *record);
struct perfrig_error *dump_files_finish(struct dump_files *dumps);
void dump_files_free(struct dump_files *dumps);

#endif
