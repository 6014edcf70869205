/* What a perf.data file says about itself: its events and its origin. */
#ifndef CORE_REPLAY_PERFDATA_DESCRIPTION_H
#define CORE_REPLAY_PERFDATA_DESCRIPTION_H

#include "plugin/registry.h"
#include "stream/queue/queue.h"

#define DESCRIPTION_EVENT_LIMIT 16384
#define DESCRIPTION_ID_LIMIT (4 << 20)
/* Of one feature section, such as the tracepoint formats. */
#define DESCRIPTION_SECTION_LIMIT (64 << 20)

struct described_event {
    struct perfrig_sampled_event event; /* its name is NULL until one is found */
    struct perfrig_attr attr;
    VEC(uint64_t) ids;
    struct cursor cpu_map; /* where its PMU has CPUs of its own */
};

/* One of the runs that perfrig wrote to a file. */
struct described_run {
    struct run_entry entry;
    uint64_t end; /* of its records */
    const char *label;
};

struct description {
    struct arena arena;
    bool is_swapped;
    bool has_parts;  /* the records go on in data.0, data.1, ... */
    bool is_settled; /* sinks may have seen it: events can only gain ids now */
    VEC(struct described_event *) events;
    struct cursor early_features[FEATURE_GROUP_DESC + 1]; /* about events that were yet to come */
    size_t id_count;
    size_t next_match;
    VEC(const struct perfrig_build_id *) build_ids;
    struct perfrig_recording recording;
    struct perfrig_origin origin;
    const char *command;
    uint32_t compression_ratio;     /* as the recorder gives it; else 0 */
    VEC(struct described_run) runs; /* none if the file does not tell them apart */
    const char *name;               /* of the file, for messages */

    /* What `perf stat record` says of its counts. */
    bool has_counts;
    bool splits_counts; /* it showed more than the totals */
    struct cursor cpu_map;
    struct cursor thread_map;

    /* What has been stepped over so far. */
    struct unparsed_records unparsed;
    bool has_trace;              /* in AUXTRACE records */
    const char *first_text_line; /* NULL if there was none */
};

/* Errors about the bytes are PERFRIG_BAD_INPUT, with no place. */

struct perfrig_error *description_add_attr(struct description *description, const void *attr,
                                           size_t attr_size, struct cursor ids);
bool description_reads_feature(uint64_t feature);
struct perfrig_error *description_add_feature(struct description *description, uint64_t feature,
                                              struct cursor content);
/* Call it once the events are known: older pipes describe them before they declare them. */
struct perfrig_error *description_add_early_features(struct description *description);
/* Copies bytes that are to be parsed later. */
struct perfrig_error *description_keep(struct description *description, struct cursor bytes,
                                       struct cursor *kept);
void description_take_stat_config(struct description *description, struct cursor body);
/* Keeps the first line that is not blank, for a warning. */
struct perfrig_error *description_note_text(struct description *description, const uint8_t *text,
                                            size_t length);
/* An event's name, from its text with the padding. NULL without memory. */
const char *description_copy_name(struct description *description, const char *text, size_t size);
/* The body of an EVENT_UPDATE record. */
struct perfrig_error *description_update_event(struct description *description, struct cursor body);
/* Completes `recording`. Events without a name get one from the registry, which may be NULL. */
struct perfrig_error *description_settle(struct description *description,
                                         struct registry *registry);

#endif
