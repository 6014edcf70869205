/* Made-up measurements, fed through the stream as real ones are. */
#ifndef CORE_CLI_PLUGIN_CANNED_H
#define CORE_CLI_PLUGIN_CANNED_H

#include "cli/plugin/trial.h"
#include "stream/stream.h"

/* Texts are overwritten with this once the callback that got them has returned. */
#define STALE_MARK "~stale~"
/* An odd name holds this, which would switch a terminal to blinking. */
#define ODD_ESCAPE "\033[5;41m"

struct canned {
    unsigned runs;
    bool has_no_workload;
    bool has_no_counts;
    bool has_no_values;
    bool has_odd_names;
    bool is_sampled;
    uint64_t fields;   /* of the samples */
    bool is_raw;       /* they come as bytes, if the sink takes that */
    bool is_abandoned; /* the sink is closed in the middle of a run */
};

struct perfrig_error *canned_play(struct trial *trial, struct stream *stream,
                                  const struct canned *canned);

/* The samples and records of a run. It must not move between these two calls. */
struct canned_recording {
    struct perfrig_recording recording;
    struct perfrig_attr attrs[2];
    struct perfrig_sampled_event events[2];
    const struct perfrig_sampled_event *event_list[2];
    struct perfrig_event_samples counted;
    const struct perfrig_event_samples *counted_list;
    struct perfrig_sample_totals totals;
};

void canned_recording_init(struct canned_recording *recording, uint64_t fields, const char *name);
void canned_recording_play(struct trial *trial, struct stream *stream,
                           const struct canned_recording *recording, bool is_raw);

#endif
