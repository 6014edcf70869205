/* Records other than samples. One table of their bodies drives both directions. */
#include <sys/mman.h>

#include "records/codec.h"

enum part_kind {
    PART_END,
    PART_NUMBER,
    PART_BYTES,
    PART_TEXT,
    PART_FILE_IDENTITY, /* an MMAP2's device and inode, or its build id */
    PART_PROTECTION,    /* its prot and flags, which came with Linux 3.16 */
    PART_READING,
    PART_NAMESPACE_LINKS,
    PART_DEFERRED_CHAIN,
    PART_POKED_BYTES,
};

struct part {
    uint8_t kind;
    uint8_t size;
    uint8_t offset; /* in struct perfrig_record */
};

#define PART(kind, member)                                                                         \
    {                                                                                              \
        kind, sizeof(((struct perfrig_record *)0)->as.member),                                     \
            offsetof(struct perfrig_record, as.member)                                             \
    }
#define NUMBER(member) PART(PART_NUMBER, member)
#define TEXT(member) PART(PART_TEXT, member)
#define MAPPING                                                                                    \
    NUMBER(mapping.pid), NUMBER(mapping.tid), NUMBER(mapping.start), NUMBER(mapping.length),       \
        NUMBER(mapping.file_offset)
#define TASK                                                                                       \
    NUMBER(task.pid), NUMBER(task.parent_pid), NUMBER(task.tid), NUMBER(task.parent_tid),          \
        NUMBER(task.time_ns)
#define THROTTLE NUMBER(throttle.time_ns), NUMBER(throttle.id), NUMBER(throttle.stream_id)

static const struct part bodies[DECODE_LAST_RECORD_TYPE + 1][10] = {
    [PERFRIG_RECORD_MMAP] = {MAPPING, TEXT(mapping.path)},
    [PERFRIG_RECORD_LOST] = {NUMBER(lost.id), NUMBER(lost.count)},
    [PERFRIG_RECORD_COMM] = {NUMBER(comm.pid), NUMBER(comm.tid), TEXT(comm.name)},
    [PERFRIG_RECORD_EXIT] = {TASK},
    [PERFRIG_RECORD_THROTTLE] = {THROTTLE},
    [PERFRIG_RECORD_UNTHROTTLE] = {THROTTLE},
    [PERFRIG_RECORD_FORK] = {TASK},
    [PERFRIG_RECORD_READ] = {NUMBER(read.pid), NUMBER(read.tid), {.kind = PART_READING}},
    [PERFRIG_RECORD_MMAP2] = {MAPPING,
                              {.kind = PART_FILE_IDENTITY},
                              {.kind = PART_PROTECTION},
                              TEXT(mapping.path)},
    [PERFRIG_RECORD_AUX] = {NUMBER(aux.offset), NUMBER(aux.size), NUMBER(aux.flags)},
    [PERFRIG_RECORD_ITRACE_START] = {NUMBER(thread.pid), NUMBER(thread.tid)},
    [PERFRIG_RECORD_LOST_SAMPLES] = {NUMBER(lost.count)},
    [PERFRIG_RECORD_SWITCH_CPU_WIDE] = {NUMBER(thread.pid), NUMBER(thread.tid)},
    [PERFRIG_RECORD_NAMESPACES] = {NUMBER(namespaces.pid),
                                   NUMBER(namespaces.tid),
                                   {.kind = PART_NAMESPACE_LINKS}},
    [PERFRIG_RECORD_KSYMBOL] = {NUMBER(ksymbol.address), NUMBER(ksymbol.length),
                                NUMBER(ksymbol.type), NUMBER(ksymbol.flags), TEXT(ksymbol.name)},
    [PERFRIG_RECORD_BPF_EVENT] = {NUMBER(bpf.type), NUMBER(bpf.flags), NUMBER(bpf.id),
                                  PART(PART_BYTES, bpf.tag)},
    [PERFRIG_RECORD_CGROUP] = {NUMBER(cgroup.id), TEXT(cgroup.path)},
    [PERFRIG_RECORD_TEXT_POKE] = {NUMBER(text_poke.address),
                                  NUMBER(text_poke.old_length),
                                  NUMBER(text_poke.new_length),
                                  {.kind = PART_POKED_BYTES}},
    [PERFRIG_RECORD_AUX_OUTPUT_HW_ID] = {NUMBER(hw_id)},
    [PERFRIG_RECORD_CALLCHAIN_DEFERRED] = {NUMBER(deferred.cookie), {.kind = PART_DEFERRED_CHAIN}},
};

static void copy_part(void *to, const uint8_t *from, struct part part, bool is_swapped)
{
    bool reverses = is_swapped && part.kind == PART_NUMBER;

    for (size_t i = 0; i < part.size; i++)
        ((uint8_t *)to)[i] = from[reverses ? part.size - 1 - i : i];
}

static size_t poked_size(const struct perfrig_record *record)
{
    return (size_t)record->as.text_poke.old_length + record->as.text_poke.new_length;
}

static void take_file_identity(struct cursor *cursor, struct perfrig_record *record)
{
    struct perfrig_mapping *mapping = &record->as.mapping;

    if (record->misc & PERFRIG_MISC_MMAP_BUILD_ID) {
        const uint8_t *bytes = cursor_take(cursor, 4 + sizeof(mapping->build_id), 1);

        if (bytes && bytes[0] > sizeof(mapping->build_id))
            cursor_fail(cursor);
        else if (bytes)
            memcpy(mapping->build_id, bytes + 4, mapping->build_id_length = bytes[0]);
        return;
    }
    mapping->major = cursor_u32(cursor);
    mapping->minor = cursor_u32(cursor);
    mapping->inode = cursor_u64(cursor);
    mapping->inode_generation = cursor_u64(cursor);
}

static void put_file_identity(struct pen *pen, const struct perfrig_record *record)
{
    const struct perfrig_mapping *mapping = &record->as.mapping;

    if (record->misc & PERFRIG_MISC_MMAP_BUILD_ID) {
        pen_bytes(pen, (uint8_t[4]){(uint8_t)mapping->build_id_length}, 4);
        pen_bytes(pen, mapping->build_id, sizeof(mapping->build_id));
        return;
    }
    pen_u32(pen, mapping->major);
    pen_u32(pen, mapping->minor);
    pen_u64(pen, mapping->inode);
    pen_u64(pen, mapping->inode_generation);
}

/*
 * Where the two are missing, the path stands in their place. No protection looks like its start:
 * even the file mode that `perf inject --jit` puts there has only 16 bits.
 */
static void take_protection(struct cursor *cursor, struct perfrig_record *record)
{
    struct perfrig_mapping *mapping = &record->as.mapping;
    struct cursor ahead = *cursor;

    mapping->protection = cursor_u32(&ahead);
    if (!ahead.overran && (mapping->protection > UINT16_MAX || *cursor->at == '/')) {
        mapping->protection = PROT_READ | (record->misc & PERFRIG_MISC_MMAP_DATA ? 0 : PROT_EXEC);
        return;
    }
    mapping->flags = cursor_u32(&ahead);
    *cursor = ahead;
}

static void take_part(struct cursor *cursor, struct part part, uint64_t read_format,
                      uint64_t **scratch, struct perfrig_record *record)
{
    void *member = (char *)record + part.offset;
    struct reading reading;
    const void *bytes;
    uint64_t count;

    switch (part.kind) {
    case PART_NUMBER:
    case PART_BYTES:
        if ((bytes = cursor_take(cursor, part.size, 1)))
            copy_part(member, bytes, part, cursor->is_swapped);
        break;
    case PART_TEXT:
        count = strnlen((const char *)cursor->at, cursor_left(cursor)) + 1;
        *(const char **)member = cursor_take(cursor, count, 1);
        break;
    case PART_FILE_IDENTITY:
        take_file_identity(cursor, record);
        break;
    case PART_PROTECTION:
        take_protection(cursor, record);
        break;
    case PART_READING:
        *cursor = take_reading(*cursor, read_format, scratch, &reading);
        record->as.read.enabled_ns = reading.enabled_ns;
        record->as.read.running_ns = reading.running_ns;
        record->as.read.values = reading.values;
        record->as.read.value_count = reading.value_count;
        break;
    case PART_NAMESPACE_LINKS:
        count = cursor_u64(cursor);
        record->as.namespaces.links = take_words(cursor, count, 2, scratch);
        record->as.namespaces.count = (size_t)count;
        break;
    case PART_DEFERRED_CHAIN:
        count = cursor_u64(cursor);
        record->as.deferred.addresses = take_words(cursor, count, 1, scratch);
        record->as.deferred.count = (size_t)count;
        break;
    case PART_POKED_BYTES:
        record->as.text_poke.bytes = cursor_take(cursor, poked_size(record), 1);
        break;
    }
}

static void put_part(struct pen *pen, struct part part, uint64_t read_format,
                     const struct perfrig_record *record)
{
    const void *member = (const char *)record + part.offset;
    uint8_t bytes[sizeof(uint64_t)];
    const char *text;

    switch (part.kind) {
    case PART_NUMBER:
    case PART_BYTES:
        copy_part(bytes, member, part, pen->is_swapped);
        pen_bytes(pen, bytes, part.size);
        break;
    case PART_TEXT:
        text = *(const char *const *)member;
        pen_bytes(pen, text, text ? strlen(text) + 1 : 1);
        break;
    case PART_FILE_IDENTITY:
        put_file_identity(pen, record);
        break;
    case PART_PROTECTION:
        pen_u32(pen, record->as.mapping.protection);
        pen_u32(pen, record->as.mapping.flags);
        break;
    case PART_READING:
        *pen = put_reading(*pen, read_format,
                           &(struct reading){record->as.read.enabled_ns, record->as.read.running_ns,
                                             record->as.read.values, record->as.read.value_count});
        break;
    case PART_NAMESPACE_LINKS:
        pen_u64(pen, record->as.namespaces.count);
        put_words(pen, record->as.namespaces.links, 2 * record->as.namespaces.count);
        break;
    case PART_DEFERRED_CHAIN:
        pen_u64(pen, record->as.deferred.count);
        put_words(pen, record->as.deferred.addresses, record->as.deferred.count);
        break;
    case PART_POKED_BYTES:
        pen_bytes(pen, record->as.text_poke.bytes, poked_size(record));
        break;
    }
}

static void take_trailer(struct cursor *cursor, struct perfrig_record *record)
{
    if (record->fields & PERFRIG_FIELD_TID) {
        record->pid = (int32_t)cursor_u32(cursor);
        record->tid = (int32_t)cursor_u32(cursor);
    }
    if (record->fields & PERFRIG_FIELD_TIME)
        record->time_ns = cursor_u64(cursor);
    if (record->fields & PERFRIG_FIELD_ID)
        record->id = cursor_u64(cursor);
    if (record->fields & PERFRIG_FIELD_STREAM_ID)
        record->stream_id = cursor_u64(cursor);
    if (record->fields & PERFRIG_FIELD_CPU) {
        record->cpu = cursor_u32(cursor);
        cursor_u32(cursor);
    }
    if (record->fields & PERFRIG_FIELD_IDENTIFIER)
        record->id = cursor_u64(cursor);
}

static void put_trailer(struct pen *pen, uint64_t fields, const struct perfrig_record *record)
{
    if (fields & PERFRIG_FIELD_TID) {
        pen_u32(pen, (uint32_t)record->pid);
        pen_u32(pen, (uint32_t)record->tid);
    }
    if (fields & PERFRIG_FIELD_TIME)
        pen_u64(pen, record->time_ns);
    if (fields & PERFRIG_FIELD_ID)
        pen_u64(pen, record->id);
    if (fields & PERFRIG_FIELD_STREAM_ID)
        pen_u64(pen, record->stream_id);
    if (fields & PERFRIG_FIELD_CPU) {
        pen_u32(pen, record->cpu);
        pen_u32(pen, 0);
    }
    if (fields & PERFRIG_FIELD_IDENTIFIER)
        pen_u64(pen, record->id);
}

static bool is_in_table(uint32_t type)
{
    return type && type != PERFRIG_RECORD_SAMPLE && type <= DECODE_LAST_RECORD_TYPE;
}

bool decode_record(const struct layout *layout, const void *bytes, uint64_t **scratch,
                   struct perfrig_record *record)
{
    struct record_header header = record_header_at(bytes, layout->is_swapped);
    struct cursor body = open_body(bytes, header, layout->is_swapped);

    memset(record, 0, sizeof(*record));
    record->event = layout->event;
    record->type = header.type;
    record->misc = header.misc;
    record->fields = layout->trailer_fields;
    if (!is_in_table(header.type) || cursor_left(&body) < layout->trailer_size)
        return false;
    body.end -= layout->trailer_size;

    struct cursor trailer = cursor_over(body.end, layout->trailer_size, layout->is_swapped);
    take_trailer(&trailer, record);
    for (const struct part *part = bodies[header.type]; part->kind; part++)
        take_part(&body, *part, layout->attr->read_format, scratch, record);
    if (header.type == PERFRIG_RECORD_LOST_SAMPLES)
        record->as.lost.id = record->id;
    return !body.overran;
}

size_t encode_record(const struct perfrig_attr *attr, bool is_swapped,
                     const struct perfrig_record *record, void *bytes, size_t capacity)
{
    struct pen pen = start_record(bytes, capacity, is_swapped, record->type, record->misc);

    if (!is_in_table(record->type))
        return 0;
    for (const struct part *part = bodies[record->type]; part->kind; part++)
        put_part(&pen, *part, attr->read_format, record);
    pen_bytes(&pen, NULL, padding_after((size_t)(pen.at - (uint8_t *)bytes)));
    if (attr->flags & PERFRIG_ATTR_SAMPLE_ID_ALL)
        put_trailer(&pen, attr->sample_type, record);
    return finish_record(&pen, bytes);
}
