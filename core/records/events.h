/* Finds the event that a record belongs to. */
#ifndef CORE_RECORDS_EVENTS_H
#define CORE_RECORDS_EVENTS_H

#include "base/error.h"
#include "lib/pair_map.h"
#include "records/decode.h"

struct event_id {
    struct pair_key key;
    const struct layout *layout;
};

struct event_table {
    const struct perfrig_recording *recording;
    struct layout *layouts;        /* one for each event */
    size_t *known_ids;             /* how many of each event's ids are in the map */
    const struct layout *sampler;  /* tells where a sample has its id, and stands in for none */
    const struct layout *sideband; /* likewise for the other records */
    struct pair_map by_id;
    uint64_t last_id;
    const struct layout *last_layout;
};

/* Fails for events whose records could not be read or told apart. Free the table either way. */
struct perfrig_error *event_table_init(struct event_table *table,
                                       const struct perfrig_recording *recording, const char *arch,
                                       bool is_swapped);
void event_table_free(struct event_table *table);

/* Takes in the ids that the recording's events have gained. False without memory. */
bool event_table_update(struct event_table *table);

/* NULL if no event has the id. */
static inline const struct layout *event_table_by_id(const struct event_table *table, uint64_t id)
{
    const struct event_id *found = pair_map_find(&table->by_id, id, 0);

    return found ? found->layout : NULL;
}

/* The layout for any record but a sample. */
const struct layout *event_table_for_record(const struct event_table *table, const void *bytes,
                                            size_t size);

/* Where a sample has the id that tells its event; 0 if there is nothing to tell. */
static inline size_t event_table_id_at(const struct event_table *table)
{
    return table->recording->event_count > 1 ? table->sampler->sample_id_at : 0;
}

/* NULL if the sample is too short for an id, or has one that no event has. */
static inline const struct layout *event_table_for_sample(struct event_table *table,
                                                          const void *bytes, size_t size)
{
    const struct layout *sampler = table->sampler;

    if (!event_table_id_at(table))
        return sampler;
    if (size < sampler->sample_id_at + sizeof(uint64_t))
        return NULL;

    uint64_t id = load_u64((const uint8_t *)bytes + sampler->sample_id_at, sampler->is_swapped);
    if (id != table->last_id || !table->last_layout) {
        table->last_id = id;
        table->last_layout = id ? event_table_by_id(table, id) : sampler;
    }
    return table->last_layout;
}

/* Software event 9, `dummy`, counts nothing: it only carries mappings and task names. */
static inline bool attr_takes_samples(const struct perfrig_attr *attr)
{
    return attr->sample_period && !(attr->type == 1 && attr->config == 9);
}

#endif
