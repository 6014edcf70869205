/* Made-up measurements, fed through the stream as real ones are. */
#ifndef CORE_CLI_PLUGIN_CANNED_H
#define CORE_CLI_PLUGIN_CANNED_H

#include "cli/plugin/harness.h"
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

struct perfrig_error *canned_play(struct harness *harness, struct stream *stream,
                                  const struct canned *canned);

#endif
