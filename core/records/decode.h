/*
 * Kernel records to structs and back, in either byte order, with no I/O and no allocation.
 * `bytes` is a whole record, header included, at any alignment.
 */
#ifndef CORE_RECORDS_DECODE_H
#define CORE_RECORDS_DECODE_H

#include <perfrig/record.h>

#include "lib/perf_format.h"
#include "records/cursor.h"

#define DECODE_KNOWN_FIELDS ((PERFRIG_FIELD_WEIGHT_STRUCT << 1) - 1)
#define DECODE_KNOWN_READ_FORMAT ((PERFRIG_READ_LOST << 1) - 1)
#define DECODE_LAST_RECORD_TYPE PERFRIG_RECORD_CALLCHAIN_DEFERRED

/* Bits of branch_sample_type that change a sample's layout. */
#define BRANCH_HW_INDEX (UINT64_C(1) << 17)
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

/* In a callchain: the user part follows; or it comes later, and a cookie stands for it. */
#define CALLCHAIN_MARKER_USER ((uint64_t)-512)
#define CALLCHAIN_MARKER_DEFERRED ((uint64_t)-640)

#define RECORD_HEADER_SIZE 8

static inline struct record_header record_header_at(const void *bytes, bool is_swapped)
{
    const uint8_t *at = bytes;

    return (struct record_header){load_u32(at, is_swapped), load_u16(at + 4, is_swapped),
                                  load_u16(at + 6, is_swapped)};
}

/* Where one attr's records keep their fields. */
struct layout {
    const struct perfrig_attr *attr;
    const struct perfrig_sampled_event *event; /* passed on in what is decoded; may be NULL */
    uint64_t trailer_fields;                   /* none without sample_id_all */
    uint8_t trailer_size;
    /* Offsets from a sample's start, and back from another record's end; 0 where absent. */
    uint8_t sample_id_at;
    uint8_t sample_time_at;
    uint8_t trailer_id_at;
    uint8_t trailer_time_at;
    uint8_t sample_period_at;
    /* For samples with no branches, registers, stack or AUX data; else all are 0. */
    uint8_t head_size;  /* up to the readings, with their fixed part */
    uint8_t value_size; /* of each member in a group's readings, if there are any */
    uint8_t count_at;   /* the number of those members */
    uint8_t tail_size;  /* after the callchain and the raw data */
    bool is_swapped;
    bool is_powerpc;          /* the third weight is p_stage_cyc, not retire_lat */
    bool is_off_cpu;          /* of `perf record --off-cpu`; the sizes above are then 0 */
    bool has_branch_counters; /* one attr that asks for them gives them to its whole group */
};

/* arch is as uname -m, or NULL. The attr must outlive the layout. */
struct layout layout_of(const struct perfrig_attr *attr, const char *arch, bool is_swapped);

/* A record's time without decoding it, or 0. Any attr with the same leading fields will do. */
static inline uint64_t layout_peek_time(const struct layout *layout, const void *bytes)
{
    struct record_header header = record_header_at(bytes, layout->is_swapped);
    size_t offset = header.type == PERFRIG_RECORD_SAMPLE
                        ? layout->sample_time_at
                        : (size_t)header.size - layout->trailer_time_at;

    if (offset < RECORD_HEADER_SIZE || offset > header.size || header.size - offset < 8)
        return 0;
    return load_u64((const uint8_t *)bytes + offset, layout->is_swapped);
}

/*
 * What is decoded points into the record where it can. Arrays that need converting are put at
 * *scratch, which moves on by at most this many words.
 */
#define DECODE_SCRATCH_WORDS(record_size) ((size_t)(record_size) / 8 * 5)

/* False if the fields do not fit the record. Group values come without their event and delta. */
bool decode_sample(const struct layout *layout, const void *bytes, uint64_t **scratch,
                   struct perfrig_sample *sample);

/* What counting and ordering need of a sample. */
struct sample_digest {
    uint64_t time_ns;
    uint64_t period;
};

/* The period of a sample that has none. Under a frequency it stands for itself alone. */
static inline uint64_t attr_implied_period(const struct perfrig_attr *attr)
{
    return attr->flags & PERFRIG_ATTR_FREQ ? 1 : attr->sample_period;
}

/* Adds an array's size to *at; false if the sample is shorter. */
CURSOR_INLINE bool skip_array(size_t *at, size_t size, uint64_t count, size_t item_size)
{
    *at += count * item_size;
    return count <= PERFRIG_RECORD_MAX_SIZE && *at <= size;
}

CURSOR_INLINE bool sample_fits(const struct layout *layout, const uint8_t *bytes, size_t size)
{
    uint64_t fields = layout->attr->sample_type;
    bool is_swapped = layout->is_swapped;
    size_t at = layout->head_size;

    if (at > size || (layout->value_size &&
                      !skip_array(&at, size, load_u64(bytes + layout->count_at, is_swapped),
                                  layout->value_size)))
        return false;
    if (fields & PERFRIG_FIELD_CALLCHAIN &&
        ((at += 8) > size || !skip_array(&at, size, load_u64(bytes + at - 8, is_swapped), 8)))
        return false;
    if (fields & PERFRIG_FIELD_RAW &&
        ((at += 4) > size || !skip_array(&at, size, load_u32(bytes + at - 4, is_swapped), 1)))
        return false;
    return at + layout->tail_size <= size;
}

/* Checks what decode_sample does, and for most layouts in a fraction of the time. */
CURSOR_INLINE bool digest_sample(const struct layout *layout, const uint8_t *bytes, size_t size,
                                 uint64_t *scratch, struct sample_digest *digest)
{
    bool is_swapped = layout->is_swapped;

    if (!layout->head_size) {
        struct layout copy = *layout; /* lets a caller keep its own in registers */
        struct perfrig_sample sample;

        if (!decode_sample(&copy, bytes, &(uint64_t *){scratch}, &sample))
            return false;
        *digest = (struct sample_digest){.time_ns = sample.time_ns, .period = sample.period};
        return true;
    }
    if (!sample_fits(layout, bytes, size))
        return false;
    digest->time_ns =
        layout->sample_time_at ? load_u64(bytes + layout->sample_time_at, is_swapped) : 0;
    digest->period = layout->sample_period_at
                         ? load_u64(bytes + layout->sample_period_at, is_swapped)
                         : attr_implied_period(layout->attr);
    return true;
}

/* For the other types, up to DECODE_LAST_RECORD_TYPE. */
bool decode_record(const struct layout *layout, const void *bytes, uint64_t **scratch,
                   struct perfrig_record *record);
/* Takes an attr of any size; what is past the fields that this version knows is left out. */
void decode_attr(const void *bytes, size_t size, bool is_swapped, struct perfrig_attr *attr);

/*
 * These return the size written, or 0 if it would not fit. The attr, not `fields`, says what is
 * written. An MMAP2 holds a build id if its misc has PERFRIG_MISC_MMAP_BUILD_ID.
 */
size_t encode_sample(const struct perfrig_attr *attr, bool is_swapped,
                     const struct perfrig_sample *sample, void *bytes, size_t capacity);
size_t encode_record(const struct perfrig_attr *attr, bool is_swapped,
                     const struct perfrig_record *record, void *bytes, size_t capacity);
/* Writes attr->size bytes. */
size_t encode_attr(const struct perfrig_attr *attr, bool is_swapped, void *bytes, size_t capacity);

void describe_data_source(uint64_t data_src, struct perfrig_data_source *words);

#endif
