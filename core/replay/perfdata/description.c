#include "replay/perfdata/description.h"

#include <inttypes.h>

#define ATTR_SIZE_MIN 64
#define QUOTE_LIMIT 100
/* The backend for what the kernel defines the same on every machine. */
#define NAMING_BACKEND "kernel"
#define STAT_TAG_AGGREGATION 0
#define STAT_AGGREGATION_GLOBAL 1

static struct perfrig_error *add_event(struct description *description,
                                       const struct perfrig_attr *attr,
                                       struct described_event **added)
{
    uint32_t index = (uint32_t)description->events.count;
    struct described_event *event;

    if (index == DESCRIPTION_EVENT_LIMIT)
        return error_new(PERFRIG_BAD_INPUT, "there are more than %d events, which is the limit",
                         DESCRIPTION_EVENT_LIMIT);
    TRY_ALLOC(event = ARENA_NEW(&description->arena, struct described_event));
    TRY_ALLOC(VEC_PUSH(&description->arena, &description->events, event));
    event->attr = *attr;
    event->event = (struct perfrig_sampled_event){
        .group = "",
        .unit = "",
        .pmu = "",
        .scale = 1,
        .attr = &event->attr,
        .index = index,
        .leader_index = index,
    };
    *added = event;
    return NULL;
}

/* A recording of several runs declares its events again, in order, with each run's ids. */
static struct described_event *find_event(struct description *description,
                                          const struct perfrig_attr *attr)
{
    for (size_t tries = description->events.count; tries; tries--) {
        struct described_event *event =
            description->events.items[description->next_match++ % description->events.count];

        if (!memcmp(&event->attr, attr, sizeof(*attr)))
            return event;
    }
    return NULL;
}

struct perfrig_error *description_add_attr(struct description *description, const void *bytes,
                                           size_t size, struct cursor ids)
{
    struct described_event *event = NULL;
    struct perfrig_attr attr;

    if (size < ATTR_SIZE_MIN)
        return error_new(PERFRIG_BAD_INPUT, "an attr has the impossible size %zu", size);
    decode_attr(bytes, size, description->is_swapped, &attr);
    if (description->is_settled)
        event = find_event(description, &attr);
    else
        TRY(add_event(description, &attr, &event));
    if (!event)
        return error_new(PERFRIG_BAD_INPUT, "a new event is declared after the records have begun");
    description->id_count += cursor_left(&ids) / sizeof(uint64_t);
    if (description->id_count > DESCRIPTION_ID_LIMIT)
        return error_new(PERFRIG_BAD_INPUT, "there are more than %d event ids, which is the limit",
                         DESCRIPTION_ID_LIMIT);
    while (cursor_left(&ids) >= sizeof(uint64_t)) {
        uint64_t id = cursor_u64(&ids);

        TRY_ALLOC(VEC_PUSH(&description->arena, &event->ids, id));
        event->event.ids = event->ids.items;
        event->event.id_count = event->ids.count;
    }
    return NULL;
}

struct perfrig_error *description_keep(struct description *description, struct cursor bytes,
                                       struct cursor *kept)
{
    size_t size = cursor_left(&bytes);
    const void *copy = arena_copy(&description->arena, bytes.at, size);

    TRY_ALLOC(copy);
    *kept = cursor_over(copy, size, bytes.is_swapped);
    return NULL;
}

void description_take_stat_config(struct description *description, struct cursor body)
{
    description->has_counts = true;
    for (uint64_t count = cursor_u64(&body); count && cursor_left(&body); count--) {
        uint64_t tag = cursor_u64(&body), value = cursor_u64(&body);

        /* The numbers of the other ways to aggregate differ between versions of perf. */
        if (tag == STAT_TAG_AGGREGATION)
            description->splits_counts = value != STAT_AGGREGATION_GLOBAL;
    }
}

/* The perfdata sink calls one PMU's part of an event PMU/NAME/, and has NAME again after the NUL.
 */
const char *description_copy_name(struct description *description, const char *text, size_t size)
{
    size_t length = strnlen(text, size), start = MIN(length + 1, size);
    size_t whole_length = strnlen(text + start, size - start);
    bool is_part = whole_length && whole_length + 2 < length &&
                   !memcmp(text + length - 1 - whole_length, text + start, whole_length);

    return is_part ? arena_strndup(&description->arena, text + start, whole_length)
                   : arena_strndup(&description->arena, text, length);
}

static struct described_event *event_with_id(const struct description *description, uint64_t id)
{
    VEC_FOREACH (event, &description->events)
        VEC_FOREACH (known, &(*event)->ids)
            if (*known == id)
                return *event;
    return NULL;
}

struct perfrig_error *description_update_event(struct description *description, struct cursor body)
{
    uint64_t kind = cursor_u64(&body);
    struct described_event *described = event_with_id(description, cursor_u64(&body));
    struct perfrig_sampled_event *event = described ? &described->event : NULL;

    if (event && kind == UPDATE_CPUS)
        return description_keep(description, body, &described->cpu_map);
    if (event && (kind == UPDATE_UNIT || kind == UPDATE_NAME)) {
        const char *text =
            description_copy_name(description, (const char *)body.at, cursor_left(&body));

        TRY_ALLOC(text);
        *(kind == UPDATE_UNIT ? &event->unit : &event->name) = text;
    } else if (event && kind == UPDATE_SCALE) {
        uint64_t bits = cursor_u64(&body);

        memcpy(&event->scale, &bits, sizeof(bits));
    }
    return body.overran ? error_new(PERFRIG_BAD_INPUT, "an event's update is cut short") : NULL;
}

struct perfrig_error *description_note_text(struct description *description, const uint8_t *text,
                                            size_t length)
{
    if (description->first_text_line && *description->first_text_line)
        return NULL;

    char *line = arena_strndup(&description->arena, (const char *)text, MIN(length, QUOTE_LIMIT));
    TRY_ALLOC(line);
    line += strspn(line, "\r\n");
    line[strcspn(line, "\r\n")] = '\0';
    description->first_text_line = line;
    return NULL;
}

static const char *modifier_of(const struct perfrig_attr *attr)
{
    switch (attr->flags & (PERFRIG_ATTR_EXCLUDE_USER | PERFRIG_ATTR_EXCLUDE_KERNEL)) {
    case PERFRIG_ATTR_EXCLUDE_KERNEL:
        return ":u";
    case PERFRIG_ATTR_EXCLUDE_USER:
        return ":k";
    default:
        return "";
    }
}

/* For an event that the recording does not name. */
static struct perfrig_error *name_event(struct arena *arena, struct registry *registry,
                                        struct perfrig_sampled_event *event)
{
    const struct perfrig_attr *attr = event->attr;
    const struct backend *backend = NULL;
    const char *name = NULL;

    if (registry)
        TRY(registry_backend(registry, NAMING_BACKEND, &backend));
    if (backend && backend->calls.name_attr)
        name = backend->calls.name_attr(backend->self, attr);
    if (name)
        name = arena_printf(arena, "%s%s", name, modifier_of(attr));
    else if (*event->pmu)
        name = arena_printf(arena, "%s/config=%#" PRIx64 "/", event->pmu, attr->config);
    else
        name =
            arena_printf(arena, "type%" PRIu32 "/config=%#" PRIx64 "/", attr->type, attr->config);
    TRY_ALLOC(event->name = name);
    return NULL;
}

struct perfrig_error *description_settle(struct description *description, struct registry *registry)
{
    struct perfrig_recording *recording = &description->recording;
    size_t count = description->events.count;
    const struct perfrig_sampled_event **events =
        ARENA_ARRAY(&description->arena, const struct perfrig_sampled_event *, count);

    TRY_ALLOC(events);
    for (size_t i = 0; i < count; i++) {
        struct perfrig_sampled_event *event = &description->events.items[i]->event;

        if (!event->name || !*event->name)
            TRY(name_event(&description->arena, registry, event));
        /* perf shows its clocks in milliseconds. Metrics expect what the kernel counts. */
        if (!strcmp(event->unit, "msec") && event->scale == 1e-6) {
            event->unit = "ns";
            event->scale = 1;
        }
        if (!*event->unit && !strcmp(event->name, OFF_CPU_EVENT))
            event->unit = "ns";
        events[i] = event;
    }
    recording->events = events;
    recording->event_count = count;
    recording->build_ids = description->build_ids.items;
    recording->build_id_count = description->build_ids.count;
    description->is_settled = true;
    return NULL;
}
