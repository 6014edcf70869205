/* Attrs, and the layouts that follow from them. */
#include "records/codec.h"

#define TRAILER_FIELDS                                                                             \
    (PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME | PERFRIG_FIELD_ID | PERFRIG_FIELD_STREAM_ID |         \
     PERFRIG_FIELD_CPU | PERFRIG_FIELD_IDENTIFIER)

#define KNOWN_ATTR_SIZE offsetof(struct perfrig_attr, reserved)

/* The widths of the attr's fields, in order. */
static const uint8_t attr_widths[] = {4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8,
                                      8, 4, 4, 8, 4, 2, 2, 4, 4, 8, 8, 8};

static uint8_t size_of_words(uint64_t fields)
{
    return (uint8_t)(sizeof(uint64_t) * (unsigned)__builtin_popcountll(fields));
}

static void measure_parts(struct layout *layout, uint64_t head)
{
    const uint64_t varying = PERFRIG_FIELD_READ | PERFRIG_FIELD_CALLCHAIN | PERFRIG_FIELD_RAW;
    const uint64_t tail = PERFRIG_FIELD_WEIGHT | PERFRIG_FIELD_DATA_SRC |
                          PERFRIG_FIELD_TRANSACTION | PERFRIG_FIELD_PHYS_ADDR |
                          PERFRIG_FIELD_CGROUP | PERFRIG_FIELD_DATA_PAGE_SIZE |
                          PERFRIG_FIELD_CODE_PAGE_SIZE;
    uint64_t fields = layout->attr->sample_type, format = layout->attr->read_format;
    uint8_t extras = size_of_words(format & (PERFRIG_READ_ID | PERFRIG_READ_LOST));

    if (fields & PERFRIG_FIELD_WEIGHT_STRUCT)
        fields = (fields & ~PERFRIG_FIELD_WEIGHT_STRUCT) | PERFRIG_FIELD_WEIGHT;
    if (fields & ~(head | varying | tail))
        return;
    layout->head_size = layout->count_at = RECORD_HEADER_SIZE + size_of_words(fields & head);
    layout->tail_size = size_of_words(fields & tail);
    if (!(fields & PERFRIG_FIELD_READ))
        return;
    layout->head_size += sizeof(uint64_t) + size_of_words(format & (PERFRIG_READ_TIME_ENABLED |
                                                                    PERFRIG_READ_TIME_RUNNING));
    if (format & PERFRIG_READ_GROUP)
        layout->value_size = sizeof(uint64_t) + extras;
    else
        layout->head_size += extras;
}

struct layout layout_of(const struct perfrig_attr *attr, const char *arch, bool is_swapped)
{
    const uint64_t before_time = PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_IP | PERFRIG_FIELD_TID;
    const uint64_t before_id = before_time | PERFRIG_FIELD_TIME | PERFRIG_FIELD_ADDR;
    const uint64_t before_period =
        before_id | PERFRIG_FIELD_ID | PERFRIG_FIELD_STREAM_ID | PERFRIG_FIELD_CPU;
    uint64_t fields = attr->sample_type;
    uint64_t trailer = attr->flags & PERFRIG_ATTR_SAMPLE_ID_ALL ? fields & TRAILER_FIELDS : 0;
    struct layout layout = {
        .attr = attr,
        .trailer_fields = trailer,
        .trailer_size = size_of_words(trailer),
        .is_swapped = is_swapped,
        .is_powerpc = arch && (starts_with(arch, "ppc") || starts_with(arch, "powerpc")),
        .has_branch_counters = attr->branch_sample_type & BRANCH_COUNTERS,
    };

    if (fields & PERFRIG_FIELD_IDENTIFIER)
        layout.sample_id_at = RECORD_HEADER_SIZE;
    else if (fields & PERFRIG_FIELD_ID)
        layout.sample_id_at = RECORD_HEADER_SIZE + size_of_words(fields & before_id);
    if (fields & PERFRIG_FIELD_TIME)
        layout.sample_time_at = RECORD_HEADER_SIZE + size_of_words(fields & before_time);
    if (fields & PERFRIG_FIELD_PERIOD)
        layout.sample_period_at = RECORD_HEADER_SIZE + size_of_words(fields & before_period);
    measure_parts(&layout, before_period | PERFRIG_FIELD_PERIOD);

    if (trailer & PERFRIG_FIELD_IDENTIFIER)
        layout.trailer_id_at = sizeof(uint64_t);
    else if (trailer & PERFRIG_FIELD_ID)
        layout.trailer_id_at = size_of_words(trailer & ~(PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME));
    if (trailer & PERFRIG_FIELD_TIME)
        layout.trailer_time_at = size_of_words(trailer & ~PERFRIG_FIELD_TID);
    return layout;
}

static uint64_t reverse_bits(uint64_t word)
{
    uint64_t reversed = 0;

    for (int bit = 0; bit < 64; bit++)
        reversed = reversed << 1 | (word >> bit & 1);
    return reversed;
}

static void swap_attr(struct perfrig_attr *attr)
{
    uint8_t *field = (uint8_t *)attr;

    for (size_t i = 0; i < ARRAY_LENGTH(attr_widths); field += attr_widths[i++])
        for (uint8_t *low = field, *high = field + attr_widths[i] - 1; low < high; low++, high--) {
            uint8_t byte = *low;

            *low = *high;
            *high = byte;
        }
}

void decode_attr(const void *bytes, size_t size, bool is_swapped, struct perfrig_attr *attr)
{
    *attr = (struct perfrig_attr){0};
    memcpy(attr, bytes, MIN(size, KNOWN_ATTR_SIZE));
    if (is_swapped)
        swap_attr(attr);
    /* The flags are bit fields, which a big-endian writer packs from the top down. */
    if (writer_is_big_endian(is_swapped))
        attr->flags = reverse_bits(attr->flags);
    attr->size = (uint32_t)MIN(size, KNOWN_ATTR_SIZE);
}

size_t encode_attr(const struct perfrig_attr *attr, bool is_swapped, void *bytes, size_t capacity)
{
    struct perfrig_attr wire = *attr;

    if (attr->size > MIN(capacity, sizeof(wire)))
        return 0;
    if (writer_is_big_endian(is_swapped))
        wire.flags = reverse_bits(wire.flags);
    if (is_swapped)
        swap_attr(&wire);
    memcpy(bytes, &wire, attr->size);
    return attr->size;
}
