/* Which of a recording's events tell what threads do, and where their raw data has the fields. */
#ifndef CORE_STREAM_THREADS_WAIT_SOURCES_H
#define CORE_STREAM_THREADS_WAIT_SOURCES_H

#include <perfrig/record.h>

#include "records/cursor.h"

enum source_kind {
    SOURCE_OTHER,
    SOURCE_STACK,  /* a sample as a thread leaves its CPU */
    SOURCE_SWITCH, /* the same, with both threads and the state in `fields` */
    SOURCE_WAKING, /* with the thread that is woken */
    SOURCE_ENTRY,  /* of a system call, with its number */
    SOURCE_RETURN, /* with its number and result */
};

struct raw_field {
    uint32_t offset;
    uint32_t size;
};

struct source {
    enum source_kind kind;
    struct raw_field fields[3];
};

struct source source_of(const struct perfrig_recording *recording,
                        const struct perfrig_sampled_event *event);
/* A bit for each enum source_kind that it has. */
unsigned sources_of(const struct perfrig_recording *recording);

/* False if the sample is too short. */
static inline bool source_read(const struct source *source, size_t index,
                               const struct perfrig_sample *sample, int64_t *value)
{
    struct raw_field field = source->fields[index];
    const uint8_t *raw = sample->raw;

    if (field.offset + field.size > sample->raw_size)
        return false;
    *value = field.size == 4 ? (int32_t)load_u32(raw + field.offset, false)
                             : (int64_t)load_u64(raw + field.offset, false);
    return true;
}

#endif
