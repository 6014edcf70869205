#include "records/events.h"

#include <linux/perf_event.h>

#include <inttypes.h>

static struct perfrig_error *check_attr(const struct perfrig_sampled_event *event)
{
    const struct perfrig_attr *attr = event->attr;
    uint64_t fields = attr->sample_type & ~DECODE_KNOWN_FIELDS;
    uint64_t format = attr->read_format & ~DECODE_KNOWN_READ_FORMAT;

    if (!fields && !(format && attr->sample_type & PERFRIG_FIELD_READ))
        return NULL;
    return error_remedy(error_new(PERFRIG_BAD_INPUT,
                                  "the samples of %s have fields that this version does not know "
                                  "(%s bits %#" PRIx64 ")",
                                  event->name, fields ? "sample_type" : "read_format",
                                  fields ? fields : format),
                        "record without them, or use a newer perfrig");
}

/* Samples can be told apart if only one event takes any, or if all have an id in one place. */
static struct perfrig_error *choose_representatives(struct event_table *table)
{
    for (size_t i = 0; i < table->recording->event_count; i++) {
        const struct layout *layout = &table->layouts[i];

        if (!table->sideband && layout->trailer_fields)
            table->sideband = layout;
        if (!attr_takes_samples(layout->attr))
            continue;
        if (!table->sampler)
            table->sampler = layout;
        else if (!layout->sample_id_at || layout->sample_id_at != table->sampler->sample_id_at)
            return error_new(PERFRIG_BAD_INPUT,
                             "the samples of %s and %s cannot be told apart: they have no id in "
                             "the same place",
                             table->sampler->event->name, layout->event->name);
    }
    if (!table->sampler)
        table->sampler = table->layouts;
    if (!table->sideband)
        table->sideband = table->layouts;
    return NULL;
}

static void share_branch_counters(struct layout *layouts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (layouts[i].event->leader_index < count)
            layouts[layouts[i].event->leader_index].has_branch_counters |=
                layouts[i].has_branch_counters;
    for (size_t i = 0; i < count; i++)
        if (layouts[i].event->leader_index < count)
            layouts[i].has_branch_counters |=
                layouts[layouts[i].event->leader_index].has_branch_counters;
}

static void note_off_cpu(struct layout *layout)
{
    layout->is_off_cpu = layout->attr->type == PERF_TYPE_SOFTWARE &&
                         layout->attr->config == PERF_COUNT_SW_BPF_OUTPUT &&
                         !strcmp(layout->event->name, OFF_CPU_EVENT);
    if (layout->is_off_cpu)
        layout->head_size = 0;
}

struct perfrig_error *event_table_init(struct event_table *table,
                                       const struct perfrig_recording *recording, const char *arch,
                                       bool is_swapped)
{
    size_t count = recording->event_count;

    *table = (struct event_table){.recording = recording, .by_id = PAIR_MAP_OF(struct event_id)};
    if (!count)
        return error_new(PERFRIG_BAD_INPUT, "the recording has no events");
    TRY_ALLOC(table->layouts = calloc(count, sizeof(*table->layouts)));
    TRY_ALLOC(table->known_ids = calloc(count, sizeof(*table->known_ids)));
    for (size_t i = 0; i < count; i++) {
        TRY(check_attr(recording->events[i]));
        table->layouts[i] = layout_of(recording->events[i]->attr, arch, is_swapped);
        table->layouts[i].event = recording->events[i];
        note_off_cpu(&table->layouts[i]);
    }
    share_branch_counters(table->layouts, count);
    TRY_ALLOC(event_table_update(table));
    return choose_representatives(table);
}

void event_table_free(struct event_table *table)
{
    free(table->layouts);
    free(table->known_ids);
    pair_map_free(&table->by_id);
}

bool event_table_update(struct event_table *table)
{
    for (size_t i = 0; i < table->recording->event_count; i++) {
        const struct perfrig_sampled_event *event = table->recording->events[i];

        for (size_t *known = &table->known_ids[i]; *known < event->id_count; ++*known) {
            struct event_id *id = pair_map_get(&table->by_id, event->ids[*known], 0);

            if (!id)
                return false;
            id->layout = id->layout ?: &table->layouts[i];
        }
    }
    return true;
}

const struct layout *event_table_for_record(const struct event_table *table, const void *bytes,
                                            size_t size)
{
    const struct layout *sideband = table->sideband;

    if (!sideband->trailer_id_at || size < (size_t)RECORD_HEADER_SIZE + sideband->trailer_id_at)
        return sideband;

    /* Records that a recorder made up itself have id 0, and the first event's trailer. */
    const uint8_t *id = (const uint8_t *)bytes + size - sideband->trailer_id_at;
    const struct layout *layout = event_table_by_id(table, load_u64(id, sideband->is_swapped));
    return layout && layout->trailer_fields ? layout : sideband;
}
