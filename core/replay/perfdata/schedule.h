/*
 * The order in which to read files' blocks, so that sorting their records takes little memory
 * whatever the size of their rounds. A zeroed schedule is empty.
 */
#ifndef CORE_REPLAY_PERFDATA_SCHEDULE_H
#define CORE_REPLAY_PERFDATA_SCHEDULE_H

#include "replay/perfdata/part.h"
#include "stream/queue/queue.h"

struct block {
    uint64_t time_ns; /* nothing in it is older */
    uint64_t offset;  /* in a compressed part, which is read in sequence, just its number */
    uint32_t size;
    uint32_t part;
};

struct schedule {
    VEC(struct block) blocks;
    size_t next;
    uint8_t *bytes;
};

/* Checks a seekable part's records and lists them, as far as any damage, which it returns. */
struct perfrig_error *schedule_add_part(struct schedule *schedule, struct part *part,
                                        uint32_t index, struct record_queue *queue);
void schedule_sort(struct schedule *schedule);
/* Pushes the next block, of which there must be one, and announces the one after it. */
struct perfrig_error *schedule_push_next(struct schedule *schedule, struct part *parts,
                                         struct record_queue *queue);
void schedule_free(struct schedule *schedule);

#endif
