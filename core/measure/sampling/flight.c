#include "measure/sampling/flight.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "lib/clock.h"
#include "records/decode.h"

struct entry {
    uint64_t time_ns;
    ptrdiff_t order; /* among records of one time, from one ring */
    size_t offset;
};

typedef VEC(struct entry) entry_list;

struct perfrig_error *flight_open(const struct job *job, const sample_ring_list *rings,
                                  struct arena *arena, struct flight *flight)
{
    VEC_FOREACH (ring, rings) {
        const struct job_sampling *policy = (*ring)->policy;
        bool is_new = policy && policy->trigger;

        VEC_FOREACH (trigger, &flight->triggers)
            is_new &= trigger->policy != policy;
        if (is_new)
            TRY_ALLOC(VEC_PUSH(arena, &flight->triggers, (struct trigger){.policy = policy}));
    }
    return flight->triggers.count ? metrics_open(job, &flight->metrics) : NULL;
}

void flight_close(struct flight *flight)
{
    if (flight->metrics)
        metrics_close(flight->metrics);
    buffer_free(&flight->side_band);
}

struct perfrig_error *flight_check_triggers(struct flight *flight,
                                            const struct perfrig_interval *interval, bool *fires)
{
    const struct metric_input input = {.counts = interval->counts,
                                       .count_count = interval->count_count,
                                       .seconds = (double)interval->measured_ns / NS_PER_S};

    *fires = false;
    VEC_FOREACH (trigger, &flight->triggers) {
        struct expr_value value;

        TRY(metrics_evaluate_expr(flight->metrics, &input, trigger->policy->trigger, &value));
        if (value.reason)
            continue;
        if (value.number != 0 && !trigger->has_fired) {
            *fires = trigger->has_fired = true;
            trigger->fired_at_ns = interval->time_ns;
        } else if (value.number == 0 &&
                   interval->time_ns - trigger->fired_at_ns >= trigger->policy->holdoff_ns) {
            trigger->has_fired = false;
        }
    }
    return NULL;
}

static struct perfrig_error *pause_ring(const struct sample_ring *ring, int paused)
{
    if (ioctl(ring->fds.items[0], PERF_EVENT_IOC_PAUSE_OUTPUT, paused))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot pause or resume a ring");
    return NULL;
}

static struct perfrig_error *index_records(const struct sample_ring *ring,
                                           const struct buffer *copy, size_t at, size_t end,
                                           entry_list *entries)
{
    struct layout layout = layout_of(ring->attr, NULL, false);

    for (size_t next; at < end && (next = ring_record_size(copy->data + at, end - at)); at += next)
        TRY_ALLOC(VEC_PUSH(
            NULL, entries,
            (struct entry){layout_peek_time(&layout, copy->data + at),
                           ring->policy ? PTRDIFF_MAX - (ptrdiff_t)at : (ptrdiff_t)at, at}));
    return NULL;
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *first = a, *second = b;

    if (first->time_ns != second->time_ns)
        return first->time_ns < second->time_ns ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

/* Samples that are taken while a ring is paused are lost, so each pauses just for its copy. */
static struct perfrig_error *copy_rings(const sample_ring_list *rings, struct buffer *copy,
                                        entry_list *entries, bool *has_gap)
{
    size_t side_band_size = copy->length;

    VEC_FOREACH (ring, rings) {

        size_t start = copy->length;

        if ((*ring)->group->is_backward) {
            TRY(pause_ring(*ring, 1));
            *has_gap |= ring_copy_newest(&(*ring)->ring, copy);
            TRY(pause_ring(*ring, 0));
            TRY_ALLOC(!copy->failed);
            TRY(index_records(*ring, copy, start, copy->length, entries));
        } else if (!(*ring)->policy) {
            TRY(index_records(*ring, copy, 0, side_band_size, entries));
            side_band_size = 0;
        }
    }
    return NULL;
}

struct perfrig_error *flight_dump(struct flight *flight, const sample_ring_list *rings,
                                  struct buffer *records, bool *has_gap)
{
    struct buffer *copy = &flight->side_band;
    entry_list entries = {0};
    struct perfrig_error *error = copy_rings(rings, copy, &entries, has_gap);

    if (!error && entries.count) {
        qsort(entries.items, entries.count, sizeof(*entries.items), compare_entries);
        VEC_FOREACH (entry, &entries)
            buffer_append(
                records, copy->data + entry->offset,
                ring_record_size(copy->data + entry->offset, copy->length - entry->offset));
    }
    VEC_FREE(&entries);
    buffer_free(copy);
    return error ?: records->failed ? error_no_memory() : NULL;
}
