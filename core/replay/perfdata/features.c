/* The feature sections of perf.data that perfrig has a use for. */
#include "lib/buffer.h"
#include "replay/perfdata/description.h"

#define OWN_TOOL "perfrig"

struct parser {
    struct description *description;
    struct cursor cursor;
    enum feature feature;
    bool lacks_memory;
};

static uint32_t take_u32(struct parser *parser)
{
    return cursor_u32(&parser->cursor);
}

static bool is_sound(const struct parser *parser)
{
    return !parser->cursor.overran && !parser->lacks_memory;
}

/* Never NULL. */
static const char *keep(struct parser *parser, const char *text)
{
    parser->lacks_memory |= !text;
    return text ? text : "";
}

static const char *take_text(struct parser *parser)
{
    uint32_t size = take_u32(parser);
    const char *bytes = cursor_take(&parser->cursor, size, 1);

    return bytes ? keep(parser, arena_strndup(&parser->description->arena, bytes, size)) : "";
}

static void read_tracing_data(struct parser *parser)
{
    struct perfrig_recording *recording = &parser->description->recording;
    size_t size = cursor_left(&parser->cursor);

    recording->tracing_data = arena_copy(&parser->description->arena, parser->cursor.at, size);
    recording->tracing_data_size = recording->tracing_data ? size : 0;
    parser->lacks_memory |= !recording->tracing_data;
}

static void read_build_id(struct parser *parser, uint16_t misc, struct cursor body)
{
    struct description *description = parser->description;
    uint16_t mode = misc & PERFRIG_MISC_MODE_MASK;
    struct perfrig_build_id id = {0};
    const uint8_t *bytes;

    cursor_u32(&body); /* pid */
    if (!(bytes = cursor_take(&body, sizeof(id.bytes) + 4, 1))) {
        cursor_fail(&parser->cursor);
        return;
    }
    if (mode == PERFRIG_MODE_GUEST_KERNEL || mode == PERFRIG_MODE_GUEST_USER)
        return;
    id.length = sizeof(id.bytes);
    if (misc & MISC_BUILD_ID_HAS_LENGTH)
        id.length = MIN(id.length, bytes[sizeof(id.bytes)]);
    memcpy(id.bytes, bytes, id.length);
    id.path =
        keep(parser, arena_strndup(&description->arena, (const char *)body.at, cursor_left(&body)));

    const struct perfrig_build_id *kept = arena_copy(&description->arena, &id, sizeof(id));
    parser->lacks_memory |= !kept || !VEC_PUSH(&description->arena, &description->build_ids, kept);
}

static void read_build_ids(struct parser *parser)
{
    struct cursor *cursor = &parser->cursor;

    while (cursor_left(cursor) && is_sound(parser)) {
        cursor_u32(cursor); /* type */

        uint16_t misc = cursor_u16(cursor);
        size_t size = (size_t)cursor_u16(cursor) - RECORD_HEADER_SIZE;
        const void *body = cursor_take(cursor, size, 1);
        if (body)
            read_build_id(parser, misc, cursor_over(body, size, cursor->is_swapped));
    }
}

static void read_origin_text(struct parser *parser)
{
    struct perfrig_origin *origin = &parser->description->origin;
    const char **const texts[] = {
        [FEATURE_HOSTNAME] = &origin->hostname,
        [FEATURE_OSRELEASE] = &origin->kernel,
        [FEATURE_ARCH] = &origin->arch,
        [FEATURE_CPUDESC] = &origin->cpu,
    };

    *texts[parser->feature] = take_text(parser);
}

static void read_version(struct parser *parser)
{
    const char *version = take_text(parser);

    if (*version && !starts_with(version, OWN_TOOL))
        version = keep(parser, arena_printf(&parser->description->arena, "perf %s", version));
    parser->description->origin.tool = version;
}

static void read_cpu_count(struct parser *parser)
{
    take_u32(parser); /* available */
    parser->description->origin.cpu_count = take_u32(parser);
}

static void read_compression(struct parser *parser)
{
    cursor_take(&parser->cursor, 3, sizeof(uint32_t)); /* version, type and level */
    parser->description->compression_ratio = take_u32(parser);
}

static void read_command(struct parser *parser)
{
    LOCAL_BUFFER(command);

    for (uint32_t count = take_u32(parser); count && is_sound(parser); count--)
        buffer_printf(&command, "%s%s", command.length ? " " : "", take_text(parser));
    parser->lacks_memory |= command.failed;
    /* Other recorders keep it in forms of their own, and nothing depends on it. */
    if (parser->cursor.overran)
        buffer_clear(&command);
    parser->cursor.overran = false;
    parser->description->command =
        keep(parser, arena_strdup(&parser->description->arena, buffer_text(&command)));
}

/* Descriptions come in the order of the attrs, but perf goes by the first id where there is one. */
static struct described_event *event_described(const struct description *description, size_t index,
                                               struct cursor ids)
{
    struct described_event *in_order =
        index < description->events.count ? description->events.items[index] : NULL;
    uint64_t id = cursor_u64(&ids);

    if (ids.overran || !in_order || !in_order->ids.count || in_order->ids.items[0] == id)
        return in_order;
    VEC_FOREACH (event, &description->events)
        if ((*event)->ids.count && (*event)->ids.items[0] == id)
            return *event;
    return in_order;
}

static void read_event_names(struct parser *parser)
{
    uint32_t count = take_u32(parser);
    uint32_t attr_size = take_u32(parser);

    for (uint32_t i = 0; i < count && is_sound(parser); i++) {
        cursor_take(&parser->cursor, attr_size, 1);

        uint32_t id_count = take_u32(parser);
        uint32_t name_size = take_u32(parser);
        const char *name = cursor_take(&parser->cursor, name_size, 1);
        struct cursor ids = parser->cursor;
        cursor_take(&parser->cursor, id_count, sizeof(uint64_t));
        ids.end = parser->cursor.at;

        struct described_event *event = event_described(parser->description, i, ids);
        if (event && is_sound(parser))
            event->event.name =
                keep(parser, description_copy_name(parser->description, name, name_size));
    }
}

static void read_pmus(struct parser *parser)
{
    for (uint32_t count = take_u32(parser); count && is_sound(parser); count--) {
        uint32_t type = take_u32(parser);
        const char *name = take_text(parser);

        VEC_FOREACH (event, &parser->description->events)
            if (attr_pmu_type(&(*event)->attr) == type)
                (*event)->event.pmu = name;
    }
}

static void read_groups(struct parser *parser)
{
    const struct description *description = parser->description;

    for (uint32_t count = take_u32(parser); count && is_sound(parser); count--) {
        const char *name = take_text(parser);
        uint32_t leader = take_u32(parser);
        uint32_t size = take_u32(parser);

        for (size_t i = leader; i < description->events.count && i - leader < size; i++) {
            struct perfrig_sampled_event *event = &description->events.items[i]->event;

            event->group = strcmp(name, UNNAMED_GROUP) != 0 ? name : "";
            event->leader_index = leader;
        }
    }
}

static void read_directory_format(struct parser *parser)
{
    parser->description->has_parts = true;
}

static void read_clock(struct parser *parser)
{
    take_u32(parser); /* version */
    take_u32(parser); /* clockid */
    parser->description->origin.start_unix_ns = cursor_u64(&parser->cursor);
}

static const struct {
    const char *name;
    void (*read)(struct parser *parser);
    bool needs_events;
} features[] = {
    [FEATURE_TRACING_DATA] = {"tracepoint formats", read_tracing_data, false},
    [FEATURE_BUILD_ID] = {"build ids", read_build_ids, false},
    [FEATURE_HOSTNAME] = {"host name", read_origin_text, false},
    [FEATURE_OSRELEASE] = {"kernel version", read_origin_text, false},
    [FEATURE_VERSION] = {"recorder's version", read_version, false},
    [FEATURE_ARCH] = {"architecture", read_origin_text, false},
    [FEATURE_NRCPUS] = {"number of CPUs", read_cpu_count, false},
    [FEATURE_CPUDESC] = {"CPU model", read_origin_text, false},
    [FEATURE_CMDLINE] = {"command line", read_command, false},
    [FEATURE_EVENT_DESC] = {"event names", read_event_names, true},
    [FEATURE_PMU_MAPPINGS] = {"PMU names", read_pmus, true},
    [FEATURE_GROUP_DESC] = {"groups", read_groups, true},
    [FEATURE_DIR_FORMAT] = {"directory format", read_directory_format, false},
    [FEATURE_COMPRESSED] = {"compression", read_compression, false},
    [FEATURE_CLOCK_DATA] = {"clock", read_clock, false},
};

bool description_reads_feature(uint64_t feature)
{
    return feature < ARRAY_LENGTH(features) && features[feature].read;
}

struct perfrig_error *description_add_early_features(struct description *description)
{
    for (size_t i = 0; i < ARRAY_LENGTH(description->early_features); i++)
        if (description->early_features[i].at)
            TRY(description_add_feature(description, i, description->early_features[i]));
    return NULL;
}

struct perfrig_error *description_add_feature(struct description *description, uint64_t feature,
                                              struct cursor content)
{
    struct parser parser = {description, content, (enum feature)feature, false};

    /* perf leaves a section empty where it could not find out. */
    if (!description_reads_feature(feature) || !cursor_left(&content))
        return NULL;
    if (features[feature].needs_events && !description->events.count)
        return description_keep(description, content, &description->early_features[feature]);
    features[feature].read(&parser);
    TRY_ALLOC(!parser.lacks_memory);
    if (parser.cursor.overran)
        return error_new(PERFRIG_BAD_INPUT, "the section with the %s is damaged",
                         features[feature].name);
    return NULL;
}
