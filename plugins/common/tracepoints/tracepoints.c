#include "tracepoints.h"

#include <errno.h>
#include <event-parse.h>
#include <stdlib.h>

#include "common/try.h"

#define TRACING_MAGIC "\027\010\104tracing"

struct tracepoints {
    struct tep_handle *parser;
    bool is_big_endian;
    struct tep_event *formats[]; /* one for each of the recording's events, or NULL */
};

/* The tracing data. Past its end it gives nothing, and zeros. */
struct blob {
    const char *at;
    size_t left;
    bool is_big_endian;
};

static const void *take(struct blob *blob, uint64_t size)
{
    const char *bytes = blob->at;

    if (size > blob->left) {
        blob->left = 0;
        return NULL;
    }
    blob->at += size;
    blob->left -= (size_t)size;
    return bytes;
}

static uint64_t take_number(struct blob *blob, size_t size)
{
    const uint8_t *bytes = take(blob, size);

    return bytes ? tracepoint_load(bytes, size, blob->is_big_endian) : 0;
}

static const char *take_string(struct blob *blob)
{
    return take(blob, strnlen(blob->at, blob->left) + 1);
}

/* The part that says how to print an event is a program of sorts, and is not needed. */
static bool parse_format(struct tep_handle *parser, const char *system, const char *format,
                         size_t size)
{
    static const char print_key[] = "\nprint fmt:";
    const char *print = memmem(format, size, print_key, strlen(print_key));
    LOCAL_BUFFER(fields);

    buffer_append(&fields, format, print ? (size_t)(print - format) : size);
    buffer_puts(&fields, "\nprint fmt: \"\"\n");
    if (fields.failed)
        return false;
    /* libtraceevent's result blames memory for some damage, and hides some lack of memory. */
    errno = 0;
    tep_parse_event(parser, buffer_text(&fields), fields.length, system);
    return errno != ENOMEM;
}

static bool parse_formats(struct tep_handle *parser, const char *system, struct blob *blob)
{
    for (uint64_t count = take_number(blob, 4); count && blob->left; count--) {
        uint64_t size = take_number(blob, 8);
        const char *format = take(blob, size);

        if (format && !parse_format(parser, system, format, (size_t)size))
            return false;
    }
    return true;
}

/* False without memory. Of damaged data it takes what it can. */
static bool parse_tracing_data(struct tracepoints *tracepoints, struct blob blob)
{
    const char *magic = take(&blob, strlen(TRACING_MAGIC));

    if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
        return true;
    take_string(&blob); /* version */
    tracepoints->is_big_endian = blob.is_big_endian = take_number(&blob, 1);
    tep_set_long_size(tracepoints->parser, (int)take_number(&blob, 1));
    take_number(&blob, 4); /* page size */
    for (int header = 0; header < 2; header++) {
        take_string(&blob);
        take(&blob, take_number(&blob, 8));
    }
    if (!parse_formats(tracepoints->parser, "ftrace", &blob))
        return false;
    for (uint64_t count = take_number(&blob, 4); count && blob.left; count--) {
        const char *system = take_string(&blob);

        if (system && !parse_formats(tracepoints->parser, system, &blob))
            return false;
    }
    return true;
}

struct perfrig_error *tracepoints_open(const struct perfrig_host *host,
                                       const struct perfrig_recording *recording,
                                       struct tracepoints **opened)
{
    struct tracepoints *tracepoints =
        calloc(1, sizeof(*tracepoints) + recording->event_count * sizeof(struct tep_event *));
    struct blob blob = {recording->tracing_data, recording->tracing_data_size, false};

    TRY_ALLOC(host, *opened = tracepoints);
    tep_set_loglevel(TEP_LOG_NONE);
    TRY_ALLOC(host, tracepoints->parser = tep_alloc());
    TRY_ALLOC(host, parse_tracing_data(tracepoints, blob));
    for (size_t i = 0; i < recording->event_count; i++) {
        const struct perfrig_sampled_event *event = recording->events[i];

        if (!has_tracepoint_data(event))
            continue;
        tracepoints->formats[i] = tep_find_event(tracepoints->parser, (int)event->attr->config);
        if (!tracepoints->formats[i])
            host->warn(host, "the fields of %s are left out, since the recording lacks its format",
                       event->name);
    }
    return NULL;
}

void tracepoints_close(struct tracepoints *tracepoints)
{
    if (tracepoints)
        tep_free(tracepoints->parser);
    free(tracepoints);
}

static bool is_number_size(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

bool tracepoints_have_format(const struct tracepoints *tracepoints,
                             const struct perfrig_sampled_event *event)
{
    return tracepoints && tracepoints->formats[event->index];
}

static void classify(const struct tep_format_field *field, struct tracepoint_value *value)
{
    bool is_array = field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC);

    value->is_pointer = field->flags & TEP_FIELD_IS_POINTER;
    value->is_signed = field->flags & TEP_FIELD_IS_SIGNED && !value->is_pointer;
    value->number_size = is_array ? field->elementsize : value->size;
    /* libtraceevent takes arrays of u8 for strings too. */
    if (field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char") &&
        !strstr(field->type, "unsigned") && !value->is_pointer) {
        value->kind = TRACEPOINT_TEXT;
        value->size = strnlen((const char *)value->bytes, value->size);
    } else if (is_number_size(value->number_size)) {
        value->kind = is_array ? TRACEPOINT_NUMBERS : TRACEPOINT_NUMBER;
    } else {
        value->kind = TRACEPOINT_BYTES;
    }
}

bool tracepoints_next_value(const struct tracepoints *tracepoints,
                            const struct perfrig_sample *sample, struct tracepoint_value *value)
{
    const struct tep_format_field *field = value->field;
    const uint8_t *raw = sample->raw;

    field = field ? field->next : tracepoints->formats[sample->event->index]->format.fields;
    if (!field)
        return false;

    uint64_t offset = (uint32_t)field->offset;
    uint64_t size = (uint32_t)field->size;
    if (field->flags & TEP_FIELD_IS_DYNAMIC && size == 4 && offset + size <= sample->raw_size) {
        uint64_t location = tracepoint_load(raw + offset, 4, tracepoints->is_big_endian);

        offset = (location & 0xffff) + (field->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0);
        size = location >> 16;
    } else if (!size && offset <= sample->raw_size) {
        size = sample->raw_size - offset; /* an array that runs to the end */
    }
    *value = (struct tracepoint_value){
        .name = field->name, .is_big_endian = tracepoints->is_big_endian, .field = field};
    if (offset + size <= sample->raw_size) {
        value->bytes = raw + offset;
        value->size = (size_t)size;
        classify(field, value);
    }
    return true;
}
