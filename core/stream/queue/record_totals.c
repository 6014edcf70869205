#include "stream/queue/record_totals.h"

#include "lib/map.h"

#include <math.h>

/* On LOST_SAMPLES: they were dropped on purpose, by a BPF filter. */
#define MISC_FILTERED (1 << 15)

static struct perfrig_error *share_entries(struct record_totals *totals, struct map *by_name)
{
    for (size_t i = 0; i < totals->recording->event_count; i++) {
        const struct perfrig_sampled_event *event = totals->recording->events[i];
        const char *key = arena_printf(&totals->arena, "%s\n%s", event->group, event->name);
        void **slot;

        TRY_ALLOC(key && (slot = map_slot(by_name, key, strlen(key))));
        if (!*slot)
            TRY_ALLOC(*slot = ARENA_NEW(&totals->arena, struct perfrig_event_samples));
        totals->by_event[i] = *slot;
        totals->by_event[i]->name = event->name;
    }
    return NULL;
}

struct perfrig_error *record_totals_init(struct record_totals *totals,
                                         const struct perfrig_recording *recording)
{
    CLEANUP(map_free) struct map by_name = {0};
    size_t count = recording->event_count;

    *totals = (struct record_totals){.recording = recording};
    TRY_ALLOC(totals->by_event =
                  ARENA_ARRAY(&totals->arena, struct perfrig_event_samples *, count));
    TRY_ALLOC(totals->listed =
                  ARENA_ARRAY(&totals->arena, const struct perfrig_event_samples *, count));
    return share_entries(totals, &by_name);
}

void record_totals_free(struct record_totals *totals)
{
    arena_free(&totals->arena);
}

/*
 * Since Linux 6.0, perf ends a recording with each event's own count of its losses, as a
 * LOST_SAMPLES record without a time. That includes what the LOST records said.
 */
static bool restates_losses(const struct perfrig_record *record)
{
    return record->event->attr->read_format & PERFRIG_READ_LOST && !record->time_ns &&
           record->as.lost.count;
}

bool record_totals_add_record(struct record_totals *totals, const struct perfrig_record *record)
{
    switch (record->type) {
    case PERFRIG_RECORD_THROTTLE:
        totals->sums.throttled++;
        break;
    case PERFRIG_RECORD_LOST:
        totals->ring_losses += record->as.lost.count;
        totals->sums.lost += record->as.lost.count;
        break;
    case PERFRIG_RECORD_LOST_SAMPLES:
        if (record->misc & MISC_FILTERED)
            return false;
        if (restates_losses(record)) {
            totals->restated_losses += record->as.lost.count;
            return false;
        }
        totals->sums.lost += record->as.lost.count;
        break;
    }
    return true;
}

uint64_t record_totals_take_untold_losses(struct record_totals *totals)
{
    uint64_t untold = MAX(totals->restated_losses, totals->ring_losses) - totals->ring_losses;

    totals->ring_losses += untold;
    totals->sums.lost += untold;
    return untold;
}

const struct perfrig_sample_totals *record_totals_get(struct record_totals *totals)
{
    struct perfrig_sample_totals *sums = &totals->sums;
    size_t count = totals->recording->event_count;

    sums->events = totals->listed;
    sums->event_count = 0;
    sums->count = 0;
    for (size_t i = 0; i < count; i++)
        totals->by_event[i]->coverage = 0; /* until it is listed */
    for (size_t i = 0; i < count; i++) {
        const struct perfrig_attr *attr = totals->recording->events[i]->attr;
        struct perfrig_event_samples *event = totals->by_event[i];

        if (isnan(event->coverage) || (!event->count && !attr_takes_samples(attr)))
            continue;
        event->coverage = NAN;
        totals->listed[sums->event_count++] = event;
        sums->count += event->count;
    }
    return sums;
}
