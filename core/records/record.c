/* Records other than samples. One table of their bodies drives both directions. */
#include <sys/mman.h>

#include "records/codec.h"

enum part_kind {
    PART_END,
    PART_NUMBER,
    PART_BPF_TAG,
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
    [PERFRIG_RECORD_BPF_EVENT] = {NUMBER(bpf.type),
                                  NUMBER(bpf.flags),
                                  NUMBER(bpf.id),
                                  {.kind = PART_BPF_TAG}},
    [PERFRIG_RECORD_CGROUP] = {NUMBER(cgroup.id), TEXT(cgroup.path)},
    [PERFRIG_RECORD_TEXT_POKE] = {NUMBER(text_poke.address),
                                  NUMBER(text_poke.old_length),
                                  NUMBER(text_poke.new_length),
                                  {.kind = PART_POKED_BYTES}},
    [PERFRIG_RECORD_AUX_OUTPUT_HW_ID] = {NUMBER(hw_id)},
    [PERFRIG_RECORD_CALLCHAIN_DEFERRED] = {NUMBER(deferred.cookie), {.kind = PART_DEFERRED_CHAIN}},
};

/* Bytes that the struct has a copy of. */
static void code_array(struct codec *codec, uint8_t *array, size_t size)
{
    const void *bytes = array;

    code_bytes(codec, &bytes, size);
    if (bytes && !codec->is_writing)
        memcpy(array, bytes, size);
}

static void code_file_identity(struct codec *codec, struct perfrig_record *record)
{
    struct perfrig_mapping *mapping = &record->as.mapping;
    uint8_t length[4] = {(uint8_t)mapping->build_id_length};

    if (!(record->misc & PERFRIG_MISC_MMAP_BUILD_ID)) {
        CODE(codec, mapping->major);
        CODE(codec, mapping->minor);
        CODE(codec, mapping->inode);
        CODE(codec, mapping->inode_generation);
        return;
    }
    code_array(codec, length, sizeof(length));
    if (*length > sizeof(mapping->build_id))
        cursor_fail(&codec->cursor);
    code_array(codec, mapping->build_id, MIN(*length, sizeof(mapping->build_id)));
    code_gap(codec, sizeof(mapping->build_id) - *length);
    if (!codec->is_writing)
        mapping->build_id_length = *length;
}

/*
 * Where the two are missing, the path stands in their place. No protection looks like its start:
 * even the file mode that `perf inject --jit` puts there has only 16 bits.
 */
static void code_protection(struct codec *codec, struct perfrig_record *record)
{
    struct perfrig_mapping *mapping = &record->as.mapping;
    struct cursor ahead = codec->cursor;

    if (!codec->is_writing &&
        (cursor_u32(&ahead) > UINT16_MAX || (!ahead.overran && *codec->cursor.at == '/'))) {
        mapping->protection = PROT_READ | (record->misc & PERFRIG_MISC_MMAP_DATA ? 0 : PROT_EXEC);
        return;
    }
    CODE(codec, mapping->protection);
    CODE(codec, mapping->flags);
}

static void code_text(struct codec *codec, const char **text)
{
    const void *bytes = *text;
    size_t length = codec->is_writing
                        ? strlen(*text ?: "")
                        : strnlen((const char *)codec->cursor.at, cursor_left(&codec->cursor));

    code_bytes(codec, &bytes, length + 1);
    if (!codec->is_writing)
        *text = bytes;
}

CURSOR_INLINE void code_part(struct codec *codec, struct part part, uint64_t read_format,
                             struct perfrig_record *record)
{
    void *member = (char *)record + part.offset;

    switch (part.kind) {
    case PART_NUMBER:
        code_number(codec, member, part.size);
        break;
    case PART_BPF_TAG:
        code_array(codec, record->as.bpf.tag, sizeof(record->as.bpf.tag));
        break;
    case PART_TEXT:
        code_text(codec, member);
        break;
    case PART_FILE_IDENTITY:
        code_file_identity(codec, record);
        break;
    case PART_PROTECTION:
        code_protection(codec, record);
        break;
    case PART_READING:
        code_reading(codec, read_format, READING_OF(record->as.read));
        break;
    case PART_NAMESPACE_LINKS:
        code_count(codec, &record->as.namespaces.count);
        code_words(codec, &record->as.namespaces.links, record->as.namespaces.count, 2);
        break;
    case PART_DEFERRED_CHAIN:
        code_count(codec, &record->as.deferred.count);
        code_words(codec, &record->as.deferred.addresses, record->as.deferred.count, 1);
        break;
    case PART_POKED_BYTES:
        code_bytes(codec, &record->as.text_poke.bytes,
                   (size_t)record->as.text_poke.old_length + record->as.text_poke.new_length);
        break;
    }
}

CURSOR_INLINE void code_trailer(struct codec *codec, uint64_t fields, struct perfrig_record *record)
{
    if (fields & PERFRIG_FIELD_TID) {
        CODE(codec, record->pid);
        CODE(codec, record->tid);
    }
    if (fields & PERFRIG_FIELD_TIME)
        CODE(codec, record->time_ns);
    if (fields & PERFRIG_FIELD_ID)
        CODE(codec, record->id);
    if (fields & PERFRIG_FIELD_STREAM_ID)
        CODE(codec, record->stream_id);
    if (fields & PERFRIG_FIELD_CPU) {
        CODE(codec, record->cpu);
        code_gap(codec, sizeof(uint32_t));
    }
    if (fields & PERFRIG_FIELD_IDENTIFIER)
        CODE(codec, record->id);
}

static bool is_in_table(uint32_t type)
{
    return type && type != PERFRIG_RECORD_SAMPLE && type <= DECODE_LAST_RECORD_TYPE;
}

bool decode_record(const struct layout *layout, const void *bytes, uint64_t **scratch,
                   struct perfrig_record *record)
{
    struct record_header header = record_header_at(bytes, layout->is_swapped);
    struct codec body = start_reading(bytes, header, layout->is_swapped, scratch);
    struct codec trailer = body;

    memset(record, 0, sizeof(*record));
    record->event = layout->event;
    record->type = header.type;
    record->misc = header.misc;
    record->fields = layout->trailer_fields;
    if (!is_in_table(header.type) || cursor_left(&body.cursor) < layout->trailer_size)
        return false;
    trailer.cursor.at = body.cursor.end -= layout->trailer_size;
    code_trailer(&trailer, record->fields, record);
    for (const struct part *part = bodies[header.type]; part->kind; part++)
        code_part(&body, *part, layout->attr->read_format, record);
    if (header.type == PERFRIG_RECORD_LOST_SAMPLES)
        record->as.lost.id = record->id;
    return !body.cursor.overran;
}

size_t encode_record(const struct perfrig_attr *attr, bool is_swapped,
                     const struct perfrig_record *record, void *bytes, size_t capacity)
{
    struct codec codec = start_writing(bytes, capacity, is_swapped);

    if (!is_in_table(record->type))
        return 0;
    for (const struct part *part = bodies[record->type]; part->kind; part++)
        code_part(&codec, *part, attr->read_format, (struct perfrig_record *)record);
    code_gap(&codec, padding_after((size_t)(codec.cursor.at - (uint8_t *)bytes)));
    if (attr->flags & PERFRIG_ATTR_SAMPLE_ID_ALL)
        code_trailer(&codec, attr->sample_type, (struct perfrig_record *)record);
    return finish_writing(codec, bytes, record->type, record->misc);
}
