/* A profile as Go's pprof and many services read it. It holds every name, so they need no binaries.
 */
#include "common/entry.h"
#include "common/profile/sink.h"
#include "common/profile/text.h"
#include "common/render/escape.h"
#include "common/try.h"
#include "protobuf.h"

/* The numbers of profile.proto's fields. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING,
    TIME_NANOS = 9,
    DEFAULT_SAMPLE_TYPE = 14
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT
};
enum {
    ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINED = 10
};
enum {
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4
};

static const struct perfrig_option options[] = {
    PROFILE_OPTIONS, PERFRIG_SYMBOL_OPTIONS, PERFRIG_DEBUGINFOD_OPTION, {0}};

/* The id of a mapping, location or function is its index plus 1. */
struct writer {
    const struct profile *profile;
    struct buffer bytes;
    struct names strings;
    struct names events; /* each has a value in every sample, after the number of samples */
    struct pair_map mappings, locations, functions;
};

static void writer_free(struct writer *writer)
{
    buffer_free(&writer->bytes);
    names_free(&writer->strings);
    names_free(&writer->events);
    pair_map_free(&writer->mappings);
    pair_map_free(&writer->locations);
    pair_map_free(&writer->functions);
}

static uint64_t string_of(struct writer *writer, const char *text)
{
    return names_add(&writer->strings, text ?: "");
}

/* True if it is new, and so has yet to be written. */
static bool find_id(struct writer *writer, struct pair_map *map, uint64_t a, uint64_t b,
                    uint64_t *id)
{
    size_t known = map->count;
    const void *entry = pair_map_get(map, a, b);

    writer->bytes.failed |= !entry;
    *id = entry ? pair_map_index(map, entry) + 1 : 0;
    return map->count > known;
}

static uint64_t mapping_of(struct writer *writer, const char *path)
{
    LOCAL_BUFFER(message);
    uint64_t id, file = string_of(writer, path);

    if (!find_id(writer, &writer->mappings, file, 0, &id))
        return id;
    put_number(&message, ID, id);
    put_number(&message, MAPPING_LIMIT, UINT64_MAX);
    put_number(&message, MAPPING_FILE, file);
    for (unsigned has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINED; has++)
        put_number(&message, has, true);
    put_part(&writer->bytes, MAPPING, &message);
    return id;
}

static void put_line(struct writer *writer, struct buffer *location, const char *name,
                     const char *path, uint32_t line)
{
    LOCAL_BUFFER(message);
    uint64_t id, name_at = string_of(writer, name), file = string_of(writer, path);

    if (find_id(writer, &writer->functions, name_at, file, &id)) {
        put_number(&message, ID, id);
        put_number(&message, FUNCTION_NAME, name_at);
        put_number(&message, FUNCTION_FILE, file);
        put_part(&writer->bytes, FUNCTION, &message);
    }
    put_number(&message, LINE_FUNCTION, id);
    put_number(&message, LINE_NUMBER, line);
    put_part(location, LOCATION_LINE, &message);
}

static struct perfrig_error *location_of(struct writer *writer, const struct profile_node *node,
                                         uint64_t *id)
{
    const struct perfrig_host *host = writer->profile->host;
    struct perfrig_frame frame = {node->symbol, .dso_address = node->address};
    const struct perfrig_location *locations = NULL;
    uint64_t start = 0, size = 0;
    size_t count = 0;
    LOCAL_BUFFER(message);
    LOCAL_BUFFER(name);

    if (!find_id(writer, &writer->locations, node->symbol->index, node->address, id))
        return NULL;
    put_number(&message, ID, *id);
    put_number(&message, LOCATION_MAPPING, mapping_of(writer, node->symbol->dso));
    put_number(&message, LOCATION_ADDRESS, node->address);
    TRY(host->symbols->locations(host, &frame, &locations, &count));
    if (!node->symbol->name)
        TRY(host->symbols->bounds(host, &frame, &start, &size));
    for (size_t i = writer->profile->shows_inlined ? 0 : count - 1; i < count; i++) {
        buffer_clear(&name);
        profile_add_place(&name, locations[i].symbol, start);
        put_line(writer, &message, buffer_text(&name), locations[i].file, locations[i].line);
    }
    message.failed |= name.failed;
    put_part(&writer->bytes, LOCATION, &message);
    return NULL;
}

static void put_pair(struct writer *writer, struct buffer *message, unsigned field,
                     const char *first, const char *second)
{
    LOCAL_BUFFER(pair);

    _Static_assert(+TYPE_NAME == +LABEL_KEY && +TYPE_UNIT == +LABEL_TEXT,
                   "both are pairs of strings");
    put_number(&pair, LABEL_KEY, string_of(writer, first));
    put_number(&pair, LABEL_TEXT, string_of(writer, second));
    put_part(message, field, &pair);
}

static struct perfrig_error *put_sample(struct writer *writer, const struct profile_series *series,
                                        size_t event, const struct profile_node *leaf)
{
    const struct profile_node *node = leaf;
    LOCAL_BUFFER(message);
    LOCAL_BUFFER(list);

    for (; node->symbol; node = pair_map_at(&series->nodes, node->parent)) {
        uint64_t id;

        TRY(location_of(writer, node, &id));
        put_varint(&list, id);
    }
    put_part(&message, SAMPLE_LOCATIONS, &list);
    for (size_t i = 0; i < writer->events.count; i++) {
        put_varint(&list, i == event ? leaf->samples : 0);
        put_varint(&list, i == event ? leaf->period : 0);
    }
    put_part(&message, SAMPLE_VALUES, &list);
    if (node->comm)
        put_pair(writer, &message, SAMPLE_LABEL, "thread", node->comm);
    if (writer->profile->has_several_workloads)
        put_pair(writer, &message, SAMPLE_LABEL, "workload", series->workload);
    put_part(&writer->bytes, SAMPLE, &message);
    return NULL;
}

/* Adds the two types of an event that is new, since samples of two events must not be summed. */
static size_t event_of(struct writer *writer, const struct profile_series *series)
{
    size_t known = writer->events.count;
    bool is_time =
        !strcmp(series->unit.name, "ns") && series->unit.scale == 1 && !series->lacks_periods;
    LOCAL_BUFFER(name);

    buffer_printf(&name, series->ordinal ? "%s.%u" : "%s", series->name, series->ordinal + 1);

    size_t event = names_add(&writer->events, buffer_text(&name));
    if (event != known)
        return event;
    buffer_puts(&name, ".samples");
    put_pair(writer, &writer->bytes, SAMPLE_TYPE, known ? buffer_text(&name) : "samples", "count");
    put_pair(writer, &writer->bytes, SAMPLE_TYPE, names_at(&writer->events, event),
             is_time ? "nanoseconds" : "count");
    writer->bytes.failed |= name.failed;
    return event;
}

/* pprof takes the first mapping for the program. */
static void put_program(struct writer *writer, const struct profile_series *series)
{
    for (size_t i = 0; !writer->mappings.count && i < series->nodes.count; i++) {
        const struct perfrig_symbol *symbol =
            ((const struct profile_node *)pair_map_at(&series->nodes, i))->symbol;

        if (symbol && symbol->dso && *symbol->dso == '/' && !strstr(basename(symbol->dso), ".so"))
            mapping_of(writer, symbol->dso);
    }
}

static struct perfrig_error *put_samples(struct writer *writer)
{
    const struct profile *profile = writer->profile;

    for (const struct profile_series *series = profile->series; series; series = series->next)
        if (series->samples)
            event_of(writer, series);
    for (const struct profile_series *series = profile->series; series; series = series->next) {
        size_t event = series->samples ? event_of(writer, series) : 0;

        put_program(writer, series);
        for (size_t i = 0; i < series->nodes.count; i++) {
            const struct profile_node *node = pair_map_at(&series->nodes, i);

            if (node->samples)
                TRY(put_sample(writer, series, event, node));
        }
    }
    if (writer->events.count)
        put_number(&writer->bytes, DEFAULT_SAMPLE_TYPE,
                   string_of(writer, names_at(&writer->events, 0)));
    else
        put_pair(writer, &writer->bytes, SAMPLE_TYPE, "samples", "count");
    return NULL;
}

static struct perfrig_error *pprof_begin(void *self, const struct perfrig_results *results)
{
    const struct perfrig_host *host = ((struct profile *)self)->host;

    if (host->output->info(host)->is_terminal)
        return host->error(host, PERFRIG_BAD_INPUT, "name a file, as in -o pprof:profile.pb.gz",
                           "a pprof file is not text, and its output is a terminal");
    return profile_begin(self, results);
}

static struct perfrig_error *pprof_end(void *self, const struct perfrig_results *results)
{
    const struct profile *profile = self;
    const struct pair_map empty = PAIR_MAP_OF(struct pair_key);
    CLEANUP(writer_free)
    struct writer writer = {profile, .mappings = empty, .locations = empty, .functions = empty};
    LOCAL_BUFFER(text);

    string_of(&writer, "");
    TRY(put_samples(&writer));
    put_number(&writer.bytes, TIME_NANOS, results->origin->start_unix_ns);
    for (size_t i = 0; i < writer.strings.count; i++) {
        escape_utf8(&text, names_at(&writer.strings, i));
        put_part(&writer.bytes, STRING, &text);
    }
    writer.bytes.failed |= writer.strings.failed || writer.events.failed;
    TRY(write_gzipped(profile->host, &writer.bytes));
    if (!writer.events.count)
        buffer_printf(&text, "there are no samples to write%c", '\0');
    return profile_sink_warn(profile, &text);
}

static struct perfrig_error *pprof_open(const struct perfrig_host *host, void **self)
{
    struct profile_settings settings = {.parts = PROFILE_TREE, .by = PROFILE_BY_ADDRESS};

    return profile_sink_open(host, settings, sizeof(struct profile), self);
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .default_path = "profile.pb.gz",
    .needs = profile_sink_needs_stacks,
    .begin = pprof_begin,
    .begin_run = profile_sink_begin_run,
    .samples = profile_sink_samples,
    .end_run = profile_sink_end_run,
    .end = pprof_end,
};

PLUGIN_ENTRY(SINK, .name = "pprof",
             .description = "stacks with names and lines, as a gzipped profile.proto",
             .options = options, .open = pprof_open, .close = profile_sink_close, .sink = &sink)
