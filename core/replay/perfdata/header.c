#include "replay/perfdata/header.h"

#include <inttypes.h>

#define MAGIC_SIZE 8
#define ATTR_SIZE_LIMIT 4096
#define FEATURE_WORDS 4

static bool input_starts_with(const struct input *input, const char *magic)
{
    return input->available >= MAGIC_SIZE && !memcmp(input->next, magic, MAGIC_SIZE);
}

static bool has_magic(const struct input *input)
{
    return input_starts_with(input, "PERFILE2") || input_starts_with(input, "2ELIFREP") ||
           input_starts_with(input, "PERFFILE");
}

/* With 2>&1, perf's warnings come before a pipe's header, which holds the first NUL. */
static struct perfrig_error *measure_leading_text(struct input *input, size_t *length)
{
    *length = 0;
    TRY(input_need(input, PIPE_HEADER_SIZE));
    if (has_magic(input))
        return NULL;
    TRY(input_need_byte(input, '\0', length));

    const uint8_t *magic = memmem(input->next, *length, "PERFILE2\x10", MAGIC_SIZE + 2)
                               ?: memmem(input->next, *length, "2ELIFREP", MAGIC_SIZE + 1);
    *length = magic ? (size_t)(magic - input->next) : 0;
    return NULL;
}

struct perfrig_error *header_recognise(struct input *input, bool *is_recognised)
{
    size_t text_length;

    TRY(measure_leading_text(input, &text_length));
    *is_recognised = text_length || has_magic(input);
    return NULL;
}

static struct file_section take_section(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);

    return (struct file_section){offset, cursor_u64(cursor)};
}

static bool is_cut_off(const struct input *input, struct file_section section)
{
    return section.size &&
           (section.offset > input->size || section.size > input->size - section.offset);
}

/* Replaces *bytes, which the caller frees. */
static struct perfrig_error *load_section(const struct input *input, struct file_section section,
                                          const char *what, uint8_t **bytes)
{
    if (is_cut_off(input, section))
        return input_damage(input, input->size, "the file ends before its %s", what);
    if (section.size > DESCRIPTION_SECTION_LIMIT)
        return input_damage(input, section.offset,
                            "the %s take more than %d MB, which is the limit", what,
                            DESCRIPTION_SECTION_LIMIT >> 20);
    free(*bytes);
    TRY_ALLOC(*bytes = malloc((size_t)section.size + 1));
    return input_read_at(input, section.offset, *bytes, (size_t)section.size);
}

static struct perfrig_error *read_attrs(const struct input *input, struct description *description,
                                        struct file_section attrs, uint64_t entry_size)
{
    AUTO_FREE uint8_t *entries = NULL;
    AUTO_FREE uint8_t *ids = NULL;

    if (entry_size <= sizeof(struct file_section) ||
        entry_size > ATTR_SIZE_LIMIT + sizeof(struct file_section) || attrs.size % entry_size)
        return input_damage(input, PIPE_HEADER_SIZE, "the attrs have the impossible size %" PRIu64,
                            entry_size);
    TRY(load_section(input, attrs, "attrs", &entries));

    size_t attr_size = (size_t)entry_size - sizeof(struct file_section);
    for (size_t at = 0; at < attrs.size; at += (size_t)entry_size) {
        struct cursor rest = cursor_over(entries + at + attr_size, sizeof(struct file_section),
                                         description->is_swapped);
        struct file_section section = take_section(&rest);

        TRY(load_section(input, section, "event ids", &ids));
        TRY(input_locate(
            input, attrs.offset + at,
            description_add_attr(description, entries + at, attr_size,
                                 cursor_over(ids, (size_t)section.size, description->is_swapped))));
    }
    return NULL;
}

/* The bits are in the writer's longs, whose size only shows in where the host name's bit is. */
static void take_feature_bits(struct cursor *cursor, uint64_t bits[static FEATURE_WORDS])
{
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        bits[i] = cursor_u64(cursor);
    if (!(bits[0] >> FEATURE_HOSTNAME & 1) && bits[0] >> (32 + FEATURE_HOSTNAME) & 1 &&
        cursor->is_swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        for (size_t i = 0; i < FEATURE_WORDS; i++)
            bits[i] = bits[i] << 32 | bits[i] >> 32;
}

static struct perfrig_error *read_feature(const struct input *input,
                                          struct description *description, unsigned feature,
                                          uint64_t entry_offset)
{
    AUTO_FREE uint8_t *bytes = NULL;
    const char *what = "feature sections";

    TRY(load_section(input, (struct file_section){entry_offset, sizeof(struct file_section)}, what,
                     &bytes));

    struct cursor entry = cursor_over(bytes, sizeof(struct file_section), description->is_swapped);
    struct file_section section = take_section(&entry);
    if (is_cut_off(input, section))
        return input_damage(input, input->size, "the file ends before its %s", what);
    if (!description_reads_feature(feature))
        return NULL;
    TRY(load_section(input, section, what, &bytes));
    return input_locate(
        input, section.offset,
        description_add_feature(description, feature,
                                cursor_over(bytes, (size_t)section.size, description->is_swapped)));
}

static struct perfrig_error *read_features(const struct input *input,
                                           struct description *description, const uint64_t *bits,
                                           uint64_t offset, struct perfrig_error **damage)
{
    for (unsigned feature = 0; feature < FEATURE_WORDS * 64; feature++) {
        if (!(bits[feature / 64] >> feature % 64 & 1))
            continue;

        struct perfrig_error *error = read_feature(input, description, feature, offset);
        if (error && error->status != PERFRIG_BAD_INPUT)
            return error;
        *damage = error_worst(*damage, error);
        offset += sizeof(struct file_section);
    }
    return NULL;
}

static struct perfrig_error *read_runs(const struct input *input, struct description *description,
                                       struct file_section table, struct file_section data)
{
    AUTO_FREE uint8_t *bytes = NULL;
    uint64_t offset = data.offset, end = data.offset + data.size;

    if (table.size < sizeof(RUNS_MARK) || table.offset < end)
        return NULL;
    TRY(load_section(input, table, "runs", &bytes));

    struct cursor cursor = cursor_over(bytes, table.size, description->is_swapped);
    if (!bytes || memcmp(bytes, RUNS_MARK, sizeof(RUNS_MARK)) != 0)
        return NULL;
    for (cursor_take(&cursor, sizeof(RUNS_MARK), 1); cursor_left(&cursor);) {
        struct described_run run = {.end = end};

        run.entry.offset = cursor_u64(&cursor);
        run.entry.start_ns = cursor_u64(&cursor);
        run.entry.end_ns = cursor_u64(&cursor);
        run.entry.repeat = cursor_u32(&cursor);
        run.entry.has_failed = cursor_u16(&cursor);
        run.entry.position = cursor_u16(&cursor);
        run.entry.label_size = cursor_u64(&cursor);

        const char *label = cursor_take(&cursor, run.entry.label_size, 1);
        if (!label || run.entry.offset < offset ||
            run.entry.offset > (description->runs.count ? end : offset)) {
            description->runs.count = 0;
            return input_damage(input, table.offset, "the table of runs is damaged");
        }
        offset = run.entry.offset;
        if (description->runs.count)
            description->runs.items[description->runs.count - 1].end = offset;
        TRY_ALLOC((run.label = arena_strndup(&description->arena, label, run.entry.label_size)) &&
                  VEC_PUSH(&description->arena, &description->runs, run));
    }
    if (description->runs.count == 1) {
        description->recording.start_ns = description->runs.items->entry.start_ns;
        description->recording.end_ns = description->runs.items->entry.end_ns;
    }
    return NULL;
}

/* The perfdata sink's tables are at the end, but its records still start as those of a pipe do. */
static struct perfrig_error *can_do_without_tables(const struct input *input, size_t header_size,
                                                   struct file_section attrs,
                                                   struct file_section data, bool is_swapped,
                                                   bool *can)
{
    uint8_t type[sizeof(uint32_t)] = {0};
    struct cursor cursor = cursor_over(type, sizeof(type), is_swapped);

    *can = false;
    if (!is_cut_off(input, attrs) || data.offset <= header_size || attrs.offset < data.offset ||
        data.size > attrs.offset - data.offset || input->size < header_size + sizeof(type))
        return NULL;
    TRY(input_read_at(input, header_size, type, sizeof(type)));
    *can = cursor_u32(&cursor) == RECORD_ATTR;
    return NULL;
}

static struct perfrig_error *read_file_header(struct input *input, size_t size,
                                              struct description *description,
                                              struct extent *extent, struct perfrig_error **damage)
{
    uint8_t bytes[sizeof(struct file_header)] = {0};
    struct cursor cursor = cursor_over(bytes, sizeof(bytes), description->is_swapped);
    uint64_t bits[FEATURE_WORDS];

    if (!input->is_seekable)
        TRY(input_spool(input));
    TRY(input_read_at(input, 0, bytes, size));
    cursor_take(&cursor, PIPE_HEADER_SIZE, 1);

    uint64_t entry_size = cursor_u64(&cursor);
    struct file_section attrs = take_section(&cursor);
    struct file_section data = take_section(&cursor);
    struct file_section runs = take_section(&cursor);
    take_feature_bits(&cursor, bits);

    bool is_salvaged;
    TRY(can_do_without_tables(input, size, attrs, data, description->is_swapped, &is_salvaged));
    if (is_salvaged) {
        *extent = (struct extent){data.offset + data.size, .lost_tables = true};
        *damage = input_damage(input, input->size, "the file ends before its attrs");
        input_seek(input, size);
        return NULL;
    }
    TRY(read_attrs(input, description, attrs, entry_size));
    if (data.offset < size || data.offset > INT64_MAX || data.size > INT64_MAX - data.offset)
        return input_damage(input, 40, "the records cannot be where the header says");

    *extent = (struct extent){data.offset + data.size, .is_unfinished = !data.size};
    input_seek(input, data.offset);
    if (!extent->is_unfinished) {
        struct perfrig_error *error = read_runs(input, description, runs, data);

        if (error && error->status != PERFRIG_BAD_INPUT)
            return error;
        *damage = error;
        return read_features(input, description, bits, extent->end, damage);
    }
    extent->end = UINT64_MAX;
    description->has_parts = bits[0] >> FEATURE_DIR_FORMAT & 1;
    return NULL;
}

struct perfrig_error *header_read(struct input *input, struct description *description,
                                  struct extent *extent, struct perfrig_error **damage)
{
    size_t text_length;

    TRY(measure_leading_text(input, &text_length));
    if (text_length) {
        TRY(description_note_text(description, input->next, text_length));
        input_advance(input, text_length);
        TRY(input_need(input, PIPE_HEADER_SIZE));
    }
    if (input_starts_with(input, "PERFFILE"))
        return error_at(error_new(PERFRIG_BAD_INPUT, "this is perf.data of version 1, from "
                                                     "before 2012, which perfrig cannot read"),
                        input->name);
    if (!has_magic(input))
        return error_at(error_new(PERFRIG_BAD_INPUT, "this is not a perf.data file"), input->name);
    if (input->available < PIPE_HEADER_SIZE)
        return input_damage(input, input->available, "the file ends inside its header");
    description->is_swapped = load_u64(input->next, false) != FILE_MAGIC;

    uint64_t size = load_u64(input->next + MAGIC_SIZE, description->is_swapped);
    if (!text_length && (size == offsetof(struct file_header, features) ||
                         (size >= sizeof(struct file_header) && size <= ATTR_SIZE_LIMIT)))
        return read_file_header(input, (size_t)MIN(size, sizeof(struct file_header)), description,
                                extent, damage);
    if (size != PIPE_HEADER_SIZE)
        return input_damage(input, MAGIC_SIZE, "the header has the impossible size %" PRIu64, size);
    input_advance(input, PIPE_HEADER_SIZE);
    *extent = (struct extent){.end = UINT64_MAX, .is_pipe = true};
    return NULL;
}
