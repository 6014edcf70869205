#include "events.h"

#include <stdlib.h>

#include "totals.h"
#include "wire.h"

/* For events that come without ids. The kernel counts its own up from 1. */
#define FIRST_MADE_UP_ID (UINT64_C(1) << 48)
#define NAME_LIMIT 4096

/*
 * perf wants all attrs to agree on sample_id_all and on where the id is. The records are written
 * oldest first, and with deferred callchains joined.
 */
static struct perfrig_attr attr_for_file(const struct perfrig_recording *recording, size_t index)
{
    struct perfrig_attr attr = *recording->events[index]->attr;

    attr.size = 0;
    attr.flags |= PERFRIG_ATTR_SAMPLE_ID_ALL;
    attr.flags &=
        ~(PERFRIG_ATTR_WRITE_BACKWARD | PERFRIG_ATTR_DEFER_CALLCHAIN | PERFRIG_ATTR_DEFER_OUTPUT);
    if (recording->event_count > 1)
        attr.sample_type |= PERFRIG_FIELD_IDENTIFIER;
    /* Readers that know of it would expect each thread to have totals of its own. */
    if (totals_are_replaced(recording, index))
        attr.flags &= ~PERFRIG_ATTR_INHERIT;
    return attr;
}

static uint32_t size_needed(const struct perfrig_attr *attr)
{
    if (attr->config4)
        return offsetof(struct perfrig_attr, reserved);
    return attr->config3 ? offsetof(struct perfrig_attr, config4)
                         : offsetof(struct perfrig_attr, config3);
}

/*
 * On a hybrid CPU one event has an attr for each PMU. Other readers need perf's names to tell them
 * apart. They stop at the NUL, after which perfrig finds the name of the whole.
 */
static void write_name(struct buffer *text, const struct perfrig_recording *recording,
                       const struct perfrig_sampled_event *event)
{
    bool is_part = false;

    for (size_t i = 0; *event->pmu && !is_part && i < recording->event_count; i++)
        is_part = !strcmp(recording->events[i]->name, event->name) &&
                  strcmp(recording->events[i]->pmu, event->pmu) != 0;
    if (is_part)
        buffer_printf(text, "%.*s/%.*s/%c", NAME_LIMIT, event->pmu, NAME_LIMIT, event->name, '\0');
    buffer_printf(text, "%.*s%c", NAME_LIMIT, event->name, '\0');
}

/* What follows PMU in the name PMU/NAME/; NULL for any other name. */
static const char *name_after_pmu(const struct file_event *event)
{
    const char *name = buffer_text(&event->name_text);
    size_t length = strlen(event->pmu);

    return length && !strncmp(name, event->pmu, length) ? name + length : NULL;
}

/* A reader takes records without an id for the first attr's, so the two must have like fields. */
static bool is_part_of_first(const struct file_events *events, size_t index)
{
    const struct file_event *first = events->items, *event = &events->items[index];
    const char *first_name = name_after_pmu(first), *name = name_after_pmu(event);

    return first_name && name && !strcmp(first_name, name) && event->leader == index &&
           event->attr.sample_type == first->attr.sample_type;
}

static bool add_event(struct file_events *events, const struct perfrig_sampled_event *event,
                      const struct perfrig_attr *attr)
{
    struct file_event *items = reallocarray(events->items, events->count + 1, sizeof(*items));
    size_t index = events->count;

    if (!items)
        return false;
    events->items = items;
    items[events->count++] = (struct file_event){
        .attr = *attr,
        .name = strdup(event->name),
        .group = strdup(event->group),
        .pmu = strdup(event->pmu),
        .unit = strdup(event->unit),
        .scale = event->scale,
        .leader =
            event->leader_index < event->index ? events->of_run[event->leader_index].index : index,
    };
    write_name(&items[index].name_text, events->recording, event);
    if (!event->id_count)
        put_u64(&items[index].ids, FIRST_MADE_UP_ID + index);
    if (events->attr_size < size_needed(attr))
        events->attr_size = size_needed(attr);
    if (!items[index].name || !items[index].group || !items[index].pmu || !items[index].unit)
        return false;
    events->has_parts |= index && is_part_of_first(events, index);
    return !items[index].ids.failed && !items[index].name_text.failed;
}

bool events_begin_run(struct file_events *events, const struct perfrig_recording *recording)
{
    size_t known = events->count, next = 0;

    free(events->of_run);
    events->recording = recording;
    if (!(events->of_run = calloc(recording->event_count, sizeof(*events->of_run))))
        return false;
    for (size_t i = 0; i < recording->event_count; i++) {
        const struct perfrig_sampled_event *event = recording->events[i];
        struct perfrig_attr attr = attr_for_file(recording, i);
        size_t index = next;

        while (index < known && (memcmp(&events->items[index].attr, &attr, sizeof(attr)) != 0 ||
                                 strcmp(events->items[index].name, event->name) != 0))
            index++;
        if (index < known)
            next = index + 1;
        else if (index = events->count, !add_event(events, event, &attr))
            return false;
        events->of_run[i].index = index;
        events->of_run[i].replaces_totals = totals_are_replaced(recording, i);
        events->of_run[i].first_id = event->id_count ? event->ids[0] : FIRST_MADE_UP_ID + index;
    }
    return true;
}

bool events_take_new_ids(struct file_events *events)
{
    for (size_t i = 0; i < events->recording->event_count; i++) {
        const struct perfrig_sampled_event *event = events->recording->events[i];
        struct run_event *own = &events->of_run[i];
        struct buffer *ids = &events->items[own->index].ids;

        for (; own->taken_ids < event->id_count; own->taken_ids++)
            put_u64(ids, event->ids[own->taken_ids]);
        if (ids->failed)
            return false;
    }
    return true;
}

bool events_have_undeclared_ids(const struct file_events *events)
{
    for (size_t i = 0; i < events->count; i++)
        if (events->items[i].declared_ids < id_count(&events->items[i]))
            return true;
    return false;
}

/* samply makes its profile of the first attr's samples alone. */
bool events_put_busiest_first(struct file_events *events)
{
    struct file_event *items = events->items;
    size_t start = 0, size = 1;

    for (size_t i = 1; i < events->count; i++)
        if (items[i].samples > items[start].samples && is_part_of_first(events, i))
            start = i;
    while (start + size < events->count && items[start + size].leader == start)
        size++;

    AUTO_FREE struct file_event *group = calloc(size, sizeof(*group));
    if (!group)
        return false;
    memcpy(group, items + start, size * sizeof(*items));
    memmove(items + size, items, start * sizeof(*items));
    memcpy(items, group, size * sizeof(*items));
    for (size_t i = 0; i < start + size; i++)
        items[i].leader = i < size ? 0 : items[i].leader + size;
    return true;
}

void put_attr(struct buffer *bytes, const struct perfrig_host *host,
              const struct file_events *events, size_t index)
{
    struct perfrig_attr attr = events->items[index].attr;
    char *room = buffer_room(bytes, events->attr_size);

    attr.size = events->attr_size;
    if (room)
        buffer_set_length(bytes,
                          bytes->length + host->records->encode_attr(host, &attr, room, attr.size));
}

void events_free(struct file_events *events)
{
    for (size_t i = 0; i < events->count; i++) {
        free(events->items[i].name);
        free(events->items[i].group);
        free(events->items[i].pmu);
        free(events->items[i].unit);
        buffer_free(&events->items[i].name_text);
        buffer_free(&events->items[i].ids);
    }
    free(events->items);
    free(events->of_run);
    *events = (struct file_events){0};
}
