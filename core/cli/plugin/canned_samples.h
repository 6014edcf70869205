/* Made-up samples and records, for `perfrig plugin test`. */
#ifndef CORE_CLI_PLUGIN_CANNED_SAMPLES_H
#define CORE_CLI_PLUGIN_CANNED_SAMPLES_H

#include "cli/plugin/harness.h"
#include "stream/stream.h"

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
void canned_recording_play(struct harness *harness, struct stream *stream,
                           const struct canned_recording *recording, bool is_raw);

#endif
