#include "file.h"

#include "common/try.h"
#include "wire.h"

#define UNIT_LIMIT 4096
/* perf sorts the records of two rounds in memory. */
#define ROUND_SIZE (256 << 10)

static bool is_seekable(const struct file *file)
{
    return file->host->output->info(file->host)->is_seekable;
}

static uint64_t position(const struct file *file)
{
    return file->written + file->bytes.length;
}

static struct perfrig_error *write_bytes(struct file *file)
{
    file->written = position(file);
    return buffer_write(&file->bytes, file->host);
}

static void end_round(struct file *file)
{
    put_header(&file->bytes, RECORD_FINISHED_ROUND, 0, 0);
    file->round_start = position(file);
}

/* Only perfrig reads these. The first also keeps the room for a file's header. */
static void put_mark(struct file *file, const char *words)
{
    size_t size = sizeof(struct file_header) - PIPE_HEADER_SIZE - sizeof(struct record_header);

    put_header(&file->bytes, RECORD_EVENT_TYPE, 0, size);
    buffer_puts(&file->bytes, words);
    buffer_repeat(&file->bytes, '\0', size - strlen(words));
}

static void put_pipe_header(struct file *file)
{
    put_u64(&file->bytes, FILE_MAGIC);
    put_u64(&file->bytes, PIPE_HEADER_SIZE);
    put_mark(file, UNFINISHED_MARK);
}

static void put_update(struct buffer *bytes, enum event_update kind, const void *id,
                       const void *value, size_t size)
{
    put_header(bytes, RECORD_EVENT_UPDATE, 0, 2 * sizeof(uint64_t) + size);
    put_u64(bytes, kind);
    buffer_append(bytes, id, sizeof(uint64_t));
    put_padded(bytes, value, size);
}

/* No table has room for these, so they are the first of the data. */
static void put_units(struct buffer *bytes, const struct file_events *events)
{
    for (size_t i = 0; i < events->count; i++) {
        const struct file_event *event = &events->items[i];

        if (*event->unit && strlen(event->unit) < UNIT_LIMIT)
            put_update(bytes, UPDATE_UNIT, event->ids.data, event->unit, strlen(event->unit) + 1);
        if (event->scale != 1 && event->scale != 0)
            put_update(bytes, UPDATE_SCALE, event->ids.data, &event->scale, sizeof(event->scale));
    }
}

/* Every event in order, each with as many of its new ids as a record holds. */
static void put_attr_records(struct file *file)
{
    struct file_events *events = &file->events;
    size_t room = (RECORD_BODY_LIMIT - events->attr_size) / sizeof(uint64_t);
    bool is_erased_later = file->data_start && is_seekable(file);

    for (size_t i = 0; i < events->count; i++) {
        struct file_event *event = &events->items[i];
        const char *ids = event->ids.data + event->declared_ids * sizeof(uint64_t);
        size_t count = id_count(event) - event->declared_ids;

        count = count < room ? count : room;
        if (is_erased_later)
            put_u64(&file->late_attrs, position(file));
        put_header(&file->bytes, RECORD_ATTR, 0, events->attr_size + count * sizeof(uint64_t));
        put_attr(&file->bytes, file->host, events, i);
        buffer_append(&file->bytes, ids, count * sizeof(uint64_t));
        if (count && !is_erased_later)
            put_update(&file->bytes, UPDATE_NAME, ids, event->name_text.data,
                       event->name_text.length);
        event->declared_ids += count;
    }
}

static void put_section_records(struct buffer *bytes, const struct sections *sections)
{
    const struct buffer *tracing = &sections->of[FEATURE_TRACING_DATA];

    for (enum feature feature = FEATURE_HOSTNAME; feature < FEATURE_LIMIT; feature++) {
        const struct buffer *section = &sections->of[feature];
        size_t size = sizeof(uint64_t) + section->length;

        if (!section->length || size > RECORD_BODY_LIMIT || feature == FEATURE_EVENT_DESC)
            continue;
        put_header(bytes, RECORD_FEATURE, 0, size);
        put_u64(bytes, feature);
        put_padded(bytes, section->data, section->length);
    }
    if (tracing->length) {
        put_header(bytes, RECORD_TRACING_DATA, 0, sizeof(uint64_t));
        put_u32(bytes, padded(tracing->length));
        put_u32(bytes, 0);
        put_padded(bytes, tracing->data, tracing->length);
    }
    buffer_append(bytes, sections->of[FEATURE_BUILD_ID].data,
                  sections->of[FEATURE_BUILD_ID].length);
}

struct perfrig_error *file_declare_events(struct file *file)
{
    TRY_ALLOC(file->host, events_take_new_ids(&file->events));
    if (!file->data_start) {
        sections_describe_events(&file->sections, file->host, &file->events);
        TRY_ALLOC(file->host, !sections_have_failed(&file->sections));
        put_pipe_header(file);
        put_attr_records(file);
        put_section_records(&file->bytes, &file->sections);
        file->data_start = position(file);
        put_units(&file->bytes, &file->events);
        end_round(file); /* perf takes a file without data for an unfinished one */
    }
    while (events_have_undeclared_ids(&file->events))
        put_attr_records(file);
    return write_bytes(file);
}

struct perfrig_error *file_write_records(struct file *file)
{
    return position(file) - file->round_start >= ROUND_SIZE ? file_end_round(file)
                                                            : write_bytes(file);
}

void file_write_raw(struct file *file, const void *bytes, size_t size)
{
    file->host->output->write(file->host, bytes, size);
    file->written += size;
}

struct perfrig_error *file_end_round(struct file *file)
{
    if (position(file) > file->round_start && !file->has_late_records)
        end_round(file);
    return write_bytes(file);
}

void file_end_run(struct file *file, const struct perfrig_run *run)
{
    const struct perfrig_recording *recording = file->events.recording;
    size_t size = strlen(run->workload) + 1;
    struct run_entry entry = {file->run_start ?: file->data_start,
                              recording->start_ns,
                              recording->end_ns,
                              run->repeat,
                              !!(run->flags & PERFRIG_RUN_FAILED),
                              (uint16_t)MIN(names_find(&file->labels, run->workload), UINT16_MAX),
                              padded(size)};

    if (!file->runs.length)
        buffer_append(&file->runs, RUNS_MARK, sizeof(RUNS_MARK));
    buffer_append(&file->runs, &entry, sizeof(entry));
    put_padded(&file->runs, run->workload, size);
    file->run_start = position(file);
}

static void put_sections(struct file *file, struct file_header *header)
{
    const size_t word_bits = 8 * sizeof(header->features[0]);
    const struct buffer *sections = file->sections.of;
    uint64_t offset = position(file);

    for (size_t i = 0; i < FEATURE_LIMIT; i++)
        offset += sections[i].length ? sizeof(struct file_section) : 0;
    for (size_t i = 0; i < FEATURE_LIMIT; i++) {
        if (!sections[i].length)
            continue;
        header->features[i / word_bits] |= 1UL << i % word_bits;
        put_u64(&file->bytes, offset);
        put_u64(&file->bytes, sections[i].length);
        offset += padded(sections[i].length);
    }
    for (size_t i = 0; i < FEATURE_LIMIT; i++)
        put_padded(&file->bytes, sections[i].data, sections[i].length);
}

static void put_attr_table(struct file *file, struct file_header *header)
{
    const struct file_events *events = &file->events;
    uint64_t ids_offset = position(file);

    for (size_t i = 0; i < events->count; i++)
        buffer_append(&file->bytes, events->items[i].ids.data, events->items[i].ids.length);
    header->attr_entry_size = events->attr_size + sizeof(struct file_section);
    header->attrs = (struct file_section){position(file), events->count * header->attr_entry_size};
    for (size_t i = 0; i < events->count; i++) {
        put_attr(&file->bytes, file->host, events, i);
        put_u64(&file->bytes, ids_offset);
        put_u64(&file->bytes, events->items[i].ids.length);
        ids_offset += events->items[i].ids.length;
    }
}

/* The attr table has their ids now, and perf would show each as an event of its own. */
static void erase_late_attrs(const struct file *file)
{
    for (size_t at = 0; at < file->late_attrs.length; at += sizeof(uint64_t)) {
        uint64_t offset;

        memcpy(&offset, file->late_attrs.data + at, sizeof(offset));
        file->host->output->write_at(file->host, offset, &(uint32_t){RECORD_EVENT_TYPE},
                                     sizeof(uint32_t));
    }
}

struct perfrig_error *file_finish(struct file *file)
{
    struct file_header header = {
        .magic = FILE_MAGIC,
        .size = sizeof(header),
        .data = {file->data_start, position(file) - file->data_start},
    };

    if (!file->data_start)
        return NULL;
    if (!is_seekable(file)) {
        put_mark(file, FINISHED_MARK);
        return write_bytes(file);
    }
    TRY_ALLOC(file->host, events_put_busiest_first(&file->events));
    sections_describe_events(&file->sections, file->host, &file->events);
    TRY_ALLOC(file->host, !sections_have_failed(&file->sections) && !file->late_attrs.failed &&
                              !file->runs.failed);
    put_sections(file, &header);
    header.event_types = (struct file_section){position(file), file->runs.length};
    buffer_append(&file->bytes, file->runs.data, file->runs.length);
    put_attr_table(file, &header);
    TRY(write_bytes(file));
    file->host->output->flush(file->host);
    file->host->output->write_at(file->host, 0, &header, sizeof(header));
    erase_late_attrs(file);
    return NULL;
}

void file_reset(struct file *file)
{
    events_free(&file->events);
    sections_free(&file->sections);
    totals_free(&file->totals);
    buffer_free(&file->bytes);
    names_free(&file->labels);
    buffer_free(&file->runs);
    buffer_free(&file->late_attrs);
    *file = (struct file){.host = file->host};
}
