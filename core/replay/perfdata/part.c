#include "replay/perfdata/part.h"

#include <inttypes.h>

#include "stream/queue/queue.h"

static bool is_compressed(uint32_t type)
{
    return type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

/* When it has written its tables, the perfdata sink hides the attrs of later runs as obsolete. */
static bool declares_attr(const struct part *part, uint32_t type)
{
    return type == RECORD_ATTR || (type == RECORD_EVENT_TYPE && part->extent.lost_tables);
}

/* Four bytes of text would make a type far above any that perf or the kernel writes. */
static bool may_be_text(const struct part *part, uint32_t type)
{
    return type > UINT8_MAX && part->extent.is_pipe;
}

static bool ends_span(const struct part *part, uint32_t type)
{
    return type == RECORD_ATTR || type == RECORD_EVENT_TYPE || type == RECORD_TRACING_DATA ||
           type == RECORD_AUXTRACE || is_compressed(type) ||
           (type == RECORD_FINISHED_ROUND && !part->ignores_rounds);
}

/* The size of the whole records at the start that the queue can take as they are. */
static size_t measure_span(const struct part *part, const uint8_t *bytes, size_t available,
                           bool is_inflated)
{
    bool is_swapped = part->description->is_swapped;
    size_t size = 0;

    while (size < SPAN_SIZE && available - size >= RECORD_HEADER_SIZE) {
        struct record_header header = record_header_at(bytes + size, is_swapped);

        if (header.size < RECORD_HEADER_SIZE || header.size > available - size)
            break;
        if (__builtin_expect(header.type >= RECORD_FIRST_OF_PERF, 0) && !is_inflated &&
            (ends_span(part, header.type) || (size && may_be_text(part, header.type))))
            break;
        size += header.size;
    }
    return size;
}

static uint64_t room_left(const struct part *part)
{
    return part->extent.end - part->input.offset;
}

static bool is_text(const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (bytes[i] == 0xff ||
            (bytes[i] < ' ' && (!bytes[i] || !strchr("\b\t\n\r\033", bytes[i]))))
            return false;
    return true;
}

/* Sets *length to that of the line of text that comes next, or to 0 if something else does. */
static struct perfrig_error *measure_line(struct part *part, size_t *length)
{
    struct input *input = &part->input;

    *length = 0;
    if (input->available < RECORD_HEADER_SIZE) {
        /* The first bytes of a record that is cut off can pass for text, unless some came before.
         */
        if (part->description->first_text_line && is_text(input->next, input->available))
            *length = input->available;
    } else if (may_be_text(part, load_u32(input->next, part->description->is_swapped))) {
        TRY(input_need_byte(input, '\n', length));
        *length = *length ?: input->available;
        *length = is_text(input->next, *length) ? *length : 0;
    }
    return NULL;
}

/* After 2>&1, a pipe holds perf's messages and the workload's output between its records. */
static struct perfrig_error *skip_text(struct part *part)
{
    struct input *input = &part->input;

    for (size_t length;; input_advance(input, length)) {
        TRY(input_need(input, RECORD_HEADER_SIZE));
        TRY(measure_line(part, &length));
        if (!length)
            return NULL;
        TRY(description_note_text(part->description, input->next, length));
    }
}

/* Makes the next record available. At the end, the header's size is 0. */
static struct perfrig_error *need_record(struct part *part, struct record_header *header)
{
    struct input *input = &part->input;

    *header = (struct record_header){0};
    if (!room_left(part))
        return NULL;
    TRY(part->extent.is_pipe ? skip_text(part) : input_need(input, RECORD_HEADER_SIZE));
    if (!input->available && part->extent.end == UINT64_MAX)
        return NULL;
    if (!input->available)
        return input_damage(input, input->offset,
                            "the file ends, though its records should go on to byte %" PRIu64,
                            part->extent.end);
    if (input->available >= RECORD_HEADER_SIZE) {
        *header = record_header_at(input->next, part->description->is_swapped);
        if (header->size < RECORD_HEADER_SIZE || header->size > room_left(part))
            return input_damage(input, input->offset, "a record has the impossible size %u",
                                header->size);
        TRY(input_need(input, header->size));
        if (input->available >= header->size)
            return NULL;
    }
    return input_damage(input, input->offset, "the file ends inside a record");
}

/* Some records are followed by bytes that their size leaves out. */
static struct perfrig_error *take_payload(struct part *part, uint64_t size, struct buffer *kept)
{
    uint64_t start = part->input.offset;

    if (size > room_left(part) || (kept && size > DESCRIPTION_SECTION_LIMIT))
        return error_new(PERFRIG_BAD_INPUT, "a record's payload has the impossible size %" PRIu64,
                         size);
    TRY(input_skip(&part->input, size, kept));
    if (part->input.offset - start < size)
        return error_new(PERFRIG_BAD_INPUT, "the file ends inside a record's payload");
    return NULL;
}

static struct perfrig_error *take_tracing_data(struct part *part, uint32_t size)
{
    LOCAL_BUFFER(data);

    if (part->description->is_settled)
        return take_payload(part, size, NULL);
    TRY(take_payload(part, size, &data));
    return description_add_feature(part->description, FEATURE_TRACING_DATA,
                                   cursor_over(buffer_text(&data), data.length, false));
}

static struct perfrig_error *take_attr(struct part *part, struct cursor body)
{
    struct cursor start = body;

    cursor_u32(&start); /* type */

    uint32_t size = cursor_u32(&start);
    size = size ? size : 64;

    const void *attr = cursor_take(&body, size, 1);
    if (!attr)
        return error_new(PERFRIG_BAD_INPUT, "an attr does not fit its record");
    return part->is_rereading ? NULL : description_add_attr(part->description, attr, size, body);
}

static struct perfrig_error *take_compressed(struct part *part, uint32_t type, struct cursor body)
{
    uint64_t size = type == RECORD_COMPRESSED ? cursor_left(&body) : cursor_u64(&body);
    const void *bytes = cursor_take(&body, size, 1);

    if (body.overran)
        return error_new(PERFRIG_BAD_INPUT, "compressed bytes do not fit their record");
    part->is_compressed = true;
    return inflater_feed(&part->inflater, bytes, (size_t)size);
}

static struct perfrig_error *take_own_record(struct part *part, struct record_header header)
{
    struct description *description = part->description;
    struct cursor whole = cursor_over(part->input.next, header.size, description->is_swapped);
    struct cursor body = whole;
    uint64_t feature;

    cursor_take(&body, RECORD_HEADER_SIZE, 1);
    input_advance(&part->input, header.size);
    if (declares_attr(part, header.type))
        return take_attr(part, body);
    switch (header.type) {
    case RECORD_EVENT_TYPE:
        if (memmem(body.at, cursor_left(&body), UNFINISHED_MARK, sizeof(UNFINISHED_MARK)))
            part->extent.is_unfinished = true;
        else if (memmem(body.at, cursor_left(&body), FINISHED_MARK, sizeof(FINISHED_MARK)))
            part->extent.is_unfinished = false;
        return NULL;
    case RECORD_TRACING_DATA:
        return take_tracing_data(part, cursor_u32(&body));
    case RECORD_BUILD_ID:
        return description_add_feature(description, FEATURE_BUILD_ID, whole);
    case RECORD_AUXTRACE:
        description->has_trace = true;
        return take_payload(part, cursor_u64(&body), NULL);
    case RECORD_THREAD_MAP:
        return description_keep(description, body, &description->thread_map);
    case RECORD_CPU_MAP:
        return description_keep(description, body, &description->cpu_map);
    case RECORD_STAT_CONFIG:
        description_take_stat_config(description, body);
        return NULL;
    case RECORD_EVENT_UPDATE:
        return description_update_event(description, body);
    case RECORD_FEATURE:
        feature = cursor_u64(&body);
        return description_add_feature(description, feature, body);
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED2:
        part->compressed_at = part->input.offset - header.size;
        return take_compressed(part, header.type, body);
    }
    return NULL;
}

static struct perfrig_error *take_located(struct part *part, struct record_header header)
{
    uint64_t offset = part->input.offset;
    struct perfrig_error *error = take_own_record(part, header);

    /* Unlike those that end a span, the other records are not needed to find the samples. */
    if (!error || error->status != PERFRIG_BAD_INPUT || ends_span(part, header.type))
        return input_locate(&part->input, offset, error);
    error_free(error);
    unparsed_records_add(&part->description->unparsed, header.type);
    return NULL;
}

struct perfrig_error *part_read_prelude(struct part *part)
{
    bool has_tables = part->description->events.count;

    for (;;) {
        struct record_header header;

        TRY(need_record(part, &header));
        if (header.type == RECORD_STAT || header.type == RECORD_STAT_ROUND) {
            part->description->has_counts = true;
            return NULL;
        }
        if (header.type < RECORD_FIRST_OF_PERF || header.type > RECORD_LAST_OF_PERF ||
            header.type == RECORD_FINISHED_ROUND || is_compressed(header.type) ||
            (has_tables && ends_span(part, header.type)))
            return NULL;
        TRY(take_located(part, header));
    }
}

/* Leaves the span empty where the next compressed record is needed. */
static struct perfrig_error *next_inflated(struct part *part, struct span *span)
{
    struct inflater *inflater = &part->inflater;

    while (inflater->available || inflater->has_more) {
        size_t size = measure_span(part, inflater->next, inflater->available, true);

        if (size) {
            *span = (struct span){inflater->next, size, part->compressed_at, .is_inflated = true};
            inflater->next += size;
            inflater->available -= size;
            break;
        }
        if (inflater->available >= RECORD_HEADER_SIZE &&
            record_header_at(inflater->next, part->description->is_swapped).size <
                RECORD_HEADER_SIZE)
            return error_new(PERFRIG_BAD_INPUT, "a compressed record holds one of no size");
        if (!inflater->has_more)
            break;
        TRY(inflater_step(inflater));
    }
    return NULL;
}

static struct perfrig_error *check_end(const struct part *part)
{
    if (part->extent.is_unfinished)
        return input_damage(&part->input, part->input.offset,
                            "the recording is unfinished: its recorder was killed, or still runs");
    if (part->inflater.available)
        return input_damage(&part->input, part->compressed_at,
                            "the compressed records end inside a record");
    return NULL;
}

struct perfrig_error *part_next(struct part *part, struct span *span)
{
    struct input *input = &part->input;
    struct record_header header;

    for (*span = (struct span){0};;) {
        TRY(input_locate(input, part->compressed_at, next_inflated(part, span)));
        if (span->size)
            return NULL;
        TRY(need_record(part, &header));
        if (!header.size)
            return check_end(part);
        if (!ends_span(part, header.type))
            break;
        TRY(take_located(part, header));
        if (header.type == RECORD_FINISHED_ROUND) {
            span->ends_round = true;
            return NULL;
        }
    }
    span->bytes = input->next;
    span->offset = input->offset;
    span->size =
        measure_span(part, input->next, (size_t)MIN(input->available, room_left(part)), false);
    input_advance(input, span->size);
    return NULL;
}

void part_rewind(struct part *part, uint64_t offset)
{
    inflater_free(&part->inflater);
    input_seek(&part->input, offset);
}

void part_close(struct part *part)
{
    inflater_free(&part->inflater);
    input_close(&part->input);
}
