#include "totals.h"

struct sum {
    struct pair_key key;
    uint64_t total;
};

/* Where several events of a group sample, each has deltas of its own, and no one sum fits them. */
bool totals_are_replaced(const struct perfrig_recording *recording, size_t index)
{
    const struct perfrig_sampled_event *event = recording->events[index];
    size_t samplers = 0;

    if (!(event->attr->sample_type & PERFRIG_FIELD_READ) ||
        !(event->attr->read_format & PERFRIG_READ_ID))
        return false;
    for (size_t i = 0; i < recording->event_count; i++)
        samplers += recording->events[i]->leader_index == event->leader_index &&
                    recording->events[i]->attr->sample_period;
    return samplers == 1;
}

/* perf leaves out an event whose total has not risen. Of its own, a sample always knows the period.
 */
static uint64_t rise(const struct perfrig_sample *sample, const struct perfrig_value *value)
{
    if (sample->flags & PERFRIG_SAMPLE_HAS_DELTAS)
        return value->delta;
    return value->event == sample->event ? sample->period : 0;
}

const struct perfrig_value *totals_advance(struct totals *totals,
                                           const struct perfrig_sample *sample)
{
    struct perfrig_value *values =
        (void *)buffer_room(&totals->values, sample->value_count * sizeof(*values));

    totals->sums.entry_size = sizeof(struct sum);
    for (size_t i = 0; values && i < sample->value_count; i++) {
        struct sum *sum = pair_map_get(&totals->sums, sample->values[i].id, 0);

        if (!sum)
            return NULL;
        sum->total += rise(sample, &sample->values[i]);
        values[i] = sample->values[i];
        values[i].total = sum->total;
    }
    return values;
}

void totals_free(struct totals *totals)
{
    pair_map_free(&totals->sums);
    buffer_free(&totals->values);
}
