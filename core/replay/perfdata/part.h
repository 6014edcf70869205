/* Walks the records of one file of a recording, and deals with those that are perf's own. */
#ifndef CORE_REPLAY_PERFDATA_PART_H
#define CORE_REPLAY_PERFDATA_PART_H

#include "replay/perfdata/header.h"
#include "replay/perfdata/inflater.h"

/* A span ends with the record that takes it to this size. */
#define SPAN_SIZE (16 << 10)
#define SPAN_SIZE_MAX (SPAN_SIZE + PERFRIG_RECORD_MAX_SIZE)

struct part {
    struct input input;
    struct extent extent;
    struct description *description;
    struct inflater inflater;
    uint64_t compressed_at; /* the offset of the record that is being inflated */
    bool is_compressed;
    bool ignores_rounds;
    bool is_rereading; /* what it says of events is known already */
};

/* Whole records for the queue, which last until the next call. */
struct span {
    const uint8_t *bytes;
    size_t size;
    uint64_t offset;  /* in the file */
    bool is_inflated; /* the offset is then that of a compressed record */
    bool ends_round;  /* it then has no records */
};

/* Takes in the records that describe the recording, up to the first one that is about the run. */
struct perfrig_error *part_read_prelude(struct part *part);
/* At the end, the span is empty. Damage is PERFRIG_BAD_INPUT, and ends the walk. */
struct perfrig_error *part_next(struct part *part, struct span *span);
/* Goes back to a record from which no compressed one has been read yet. */
void part_rewind(struct part *part, uint64_t offset);
void part_close(struct part *part);

#endif
