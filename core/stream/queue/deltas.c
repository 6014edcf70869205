#include "stream/queue/deltas.h"

/* A group as one sampler reads it. Inherited counters run apart in each thread. */
struct counter {
    struct pair_key key;
    uint64_t moment; /* of the sample before; 0 if there was none */
    uint64_t gaps;
    size_t count;
    uint64_t *totals;
};

enum mark_kind {
    MARK_LOSS_ON_CPU,
    MARK_LOSS_OF_ID,
    MARK_BREAK, /* of one id in one thread */
    MARK_FORK,
};

struct mark_key {
    uint64_t subject;
    uint32_t kind;
    int32_t tid;
};

struct mark {
    struct pair_key key;
    uint64_t moment;
};

static uint64_t with_thread(uint32_t number, int32_t tid)
{
    return (uint64_t)number << 32 | (uint32_t)tid;
}

static bool set_mark(struct deltas *deltas, struct mark_key key)
{
    deltas->marks.entry_size = sizeof(struct mark);

    struct mark *mark = pair_map_get(&deltas->marks, key.subject, with_thread(key.kind, key.tid));
    if (mark)
        mark->moment = deltas->last_mark = ++deltas->moment;
    return mark;
}

static bool is_marked_since(const struct deltas *deltas, struct mark_key key, uint64_t since)
{
    const struct mark *mark =
        deltas->last_mark > since
            ? pair_map_find(&deltas->marks, key.subject, with_thread(key.kind, key.tid))
            : NULL;

    return mark && mark->moment > since;
}

/* A loss hits a whole ring, which several events of one CPU may share. */
static bool note_loss(struct deltas *deltas, const struct perfrig_record *record)
{
    deltas->last_loss = ++deltas->moment;
    if (!(record->fields & PERFRIG_FIELD_CPU) || !record->time_ns) {
        deltas->last_loss_anywhere = deltas->moment;
        return true;
    }
    return set_mark(deltas, (struct mark_key){record->cpu, MARK_LOSS_ON_CPU, 0}) &&
           set_mark(deltas, (struct mark_key){record->as.lost.id, MARK_LOSS_OF_ID, 0});
}

bool deltas_note_record(struct deltas *deltas, const struct perfrig_record *record)
{
    switch (record->type) {
    case PERFRIG_RECORD_FORK:
        return set_mark(deltas, (struct mark_key){0, MARK_FORK, record->as.task.tid});
    case PERFRIG_RECORD_LOST_SAMPLES:
        /* A loss of none is how the perfdata sink keeps a break, such as that between dumps. */
        if (!record->as.lost.count)
            return set_mark(deltas, (struct mark_key){record->id, MARK_BREAK, record->tid});
        return note_loss(deltas, record);
    case PERFRIG_RECORD_LOST:
        return note_loss(deltas, record);
    }
    return true;
}

static bool follows_loss(const struct deltas *deltas, const struct perfrig_sample *sample,
                         uint64_t since)
{
    if (is_marked_since(deltas, (struct mark_key){sample->id, MARK_BREAK, sample->tid}, since))
        return true;
    if (deltas->last_loss <= since)
        return false;
    return deltas->last_loss_anywhere > since || !(sample->fields & PERFRIG_FIELD_CPU) ||
           is_marked_since(deltas, (struct mark_key){sample->cpu, MARK_LOSS_ON_CPU, 0}, since) ||
           is_marked_since(deltas, (struct mark_key){sample->id, MARK_LOSS_OF_ID, 0}, since);
}

static struct counter *find_counter(struct deltas *deltas, const struct perfrig_sample *sample)
{
    const struct perfrig_attr *attr = sample->event->attr;
    bool is_per_thread = attr->flags & PERFRIG_ATTR_INHERIT;
    uint64_t sampler_id = sample->id;

    if (attr->read_format & PERFRIG_READ_ID)
        sampler_id = sample->values[0].id;
    else if (!(sample->fields & (PERFRIG_FIELD_ID | PERFRIG_FIELD_IDENTIFIER)))
        sampler_id = sample->cpu;
    deltas->counters.entry_size = sizeof(struct counter);

    struct counter *counter =
        pair_map_get(&deltas->counters, sampler_id,
                     with_thread(sample->event->index, is_per_thread ? sample->tid : 0));
    if (!counter)
        return NULL;
    if (counter->count < sample->value_count) {
        uint64_t *totals = ARENA_ARRAY(&deltas->arena, uint64_t, sample->value_count);

        if (!totals)
            return NULL;
        /* A group that grew has no past to go by. */
        *counter = (struct counter){counter->key, 0, counter->count ? UINT64_MAX : 0,
                                    sample->value_count, totals};
    }
    /* A thread id that is used again starts from zero. */
    if (is_per_thread &&
        is_marked_since(deltas, (struct mark_key){0, MARK_FORK, sample->tid}, counter->moment))
        memset(counter->totals, 0, counter->count * sizeof(uint64_t));
    return counter;
}

/* Without ids, the values are those of the group's events in their order. */
static const struct perfrig_sampled_event *
event_of_value(const struct event_table *events, const struct perfrig_sample *sample, size_t index)
{
    const struct perfrig_recording *recording = events->recording;
    uint64_t format = sample->event->attr->read_format;
    uint32_t leader = sample->event->leader_index;

    if (format & PERFRIG_READ_ID) {
        const struct layout *layout = event_table_by_id(events, sample->values[index].id);

        return layout ? layout->event : NULL;
    }
    if (!(format & PERFRIG_READ_GROUP))
        return sample->event;
    for (size_t i = leader; i < recording->event_count; i++)
        if (recording->events[i]->leader_index == leader && !index--)
            return recording->events[i];
    return NULL;
}

/* Counters of several CPUs or threads, with nothing in the sample to tell which was read. */
static bool is_ambiguous(const struct perfrig_sample *sample)
{
    const uint64_t telling = PERFRIG_FIELD_ID | PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_CPU;

    return sample->event->id_count > 1 && !(sample->fields & telling) &&
           !(sample->event->attr->read_format & PERFRIG_READ_ID);
}

bool deltas_fill(struct deltas *deltas, const struct event_table *events, uint64_t gaps,
                 struct perfrig_sample *sample)
{
    struct perfrig_value *values = (struct perfrig_value *)sample->values;
    struct counter *counter = find_counter(deltas, sample);

    if (!counter)
        return false;

    bool is_whole = counter->gaps == gaps && !is_ambiguous(sample) &&
                    !follows_loss(deltas, sample, counter->moment);
    for (size_t i = 0; i < sample->value_count; i++) {
        is_whole &= values[i].total >= counter->totals[i];
        values[i].event = event_of_value(events, sample, i);
        values[i].delta = values[i].total - counter->totals[i];
        counter->totals[i] = values[i].total;
    }
    counter->moment = ++deltas->moment;
    counter->gaps = gaps;
    if (is_whole)
        sample->flags |= PERFRIG_SAMPLE_HAS_DELTAS;
    else
        for (size_t i = 0; i < sample->value_count; i++)
            values[i].delta = 0;
    return true;
}

void deltas_free(struct deltas *deltas)
{
    pair_map_free(&deltas->counters);
    pair_map_free(&deltas->marks);
    arena_free(&deltas->arena);
}
