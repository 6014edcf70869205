#include "common/profile/members.h"

#include <linux/perf_event.h>
#include <string.h>

static const char unknown[] = "[unknown]";

struct event_unit event_unit(struct arena *arena, const struct perfrig_sampled_event *event)
{
    /* perf.data files do not give the clocks' unit. */
    bool is_clock =
        event->attr->type == PERF_TYPE_SOFTWARE && event->attr->config <= PERF_COUNT_SW_TASK_CLOCK;

    return (struct event_unit){is_clock && !*event->unit ? "ns" : arena_strdup(arena, event->unit),
                               event->scale ?: 1};
}

bool members_begin(struct profile_members *members, struct arena *arena,
                   const struct perfrig_sample *first)
{
    if (members->count || !first->value_count ||
        !(first->event->attr->read_format & PERF_FORMAT_GROUP))
        return true;
    if (!(members->items = ARENA_ARRAY(arena, struct profile_member, first->value_count)))
        return false;
    while (members->count < first->value_count)
        members->items[members->count++] =
            (struct profile_member){.name = unknown, .unit = {"", 1}};
    return true;
}

static bool meet(struct profile_member *member, struct arena *arena,
                 const struct perfrig_sampled_event *event)
{
    if (member->name == unknown) {
        struct profile_member known = {event, arena_strdup(arena, event->name),
                                       event_unit(arena, event), 0};

        if (!known.name || !known.unit.name)
            return false;
        *member = known;
    }
    /* On a hybrid CPU, the group may have other members on another PMU. */
    if (!strcmp(member->name, event->name))
        member->event = event;
    return true;
}

bool members_add(struct profile_members *members, struct arena *arena,
                 const struct perfrig_sample *sample, uint64_t *deltas)
{
    size_t count = sample->value_count == members->count ? members->count : 0;
    bool is_whole = count && (sample->flags & PERFRIG_SAMPLE_HAS_DELTAS);

    for (size_t i = 0; i < count; i++) {
        const struct perfrig_sampled_event *event = sample->values[i].event;

        if (event && event != members->items[i].event && !meet(&members->items[i], arena, event))
            return false;
        is_whole &= event && event == members->items[i].event;
    }
    members->without_deltas += !is_whole;
    members->are_per_cpu |= !!(sample->flags & PERFRIG_SAMPLE_DELTAS_PER_CPU);
    for (size_t i = 0; is_whole && i < count; i++) {
        deltas[i] += sample->values[i].delta;
        members->items[i].total += sample->values[i].delta;
    }
    return true;
}
