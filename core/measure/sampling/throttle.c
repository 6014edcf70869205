#include "measure/sampling/throttle.h"

#include <string.h>

#include <perfrig/record.h>

#include "lib/clock.h"

/* The kernel holds a throttled event until the next tick, which is this long at the most. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)
#define THROTTLED                                                                                  \
    "the kernel throttled its group's sampling, which stops the counters too; lower the rate"
#define UNSEEN                                                                                     \
    "records were lost that would tell whether throttling stopped its counters; enlarge "          \
    "`buffer`, or count it in a group that does not sample"

/* After the header, a throttle record has a time and an id, and a loss an id and a number. */
static uint64_t second_field(const char *record)
{
    uint64_t field;

    memcpy(&field, record + 2 * sizeof(field), sizeof(field));
    return field;
}

/* An id of 0 stands for records that were not seen, and may have been any event's. */
static void suspect(struct sample_ring *ring, uint64_t id, const char *reason)
{
    uint64_t until_ns = clock_now_ns() + LONGEST_TICK_NS;

    VEC_FOREACH (writer, &ring->counting_writers) {
        if (id ? writer->id != id : writer->opened->group->throttling != THROTTLED_IN_BURSTS)
            continue;
        writer->stopped_until_ns = until_ns;
        if (id || !writer->reason)
            writer->reason = reason;
    }
}

struct perfrig_error *throttle_scan(struct sample_ring *ring)
{
    LOCAL_BUFFER(copy);

    if (!ring->counting_writers.count)
        return NULL;
    if ((ring->group->is_backward ? ring_copy_newest : ring_copy_waiting)(&ring->scanned, &copy))
        suspect(ring, 0, UNSEEN);
    TRY_ALLOC(!copy.failed);

    for (size_t at = 0; at < copy.length;) {
        const char *record = copy.data + at;
        uint32_t type = ring_record_type(record);

        if (type == PERFRIG_RECORD_THROTTLE || type == PERFRIG_RECORD_UNTHROTTLE)
            suspect(ring, second_field(record), THROTTLED);
        /* Throttling writes two records, so a loss of one cannot hide it. */
        else if (type == PERFRIG_RECORD_LOST && second_field(record) > 1)
            suspect(ring, 0, UNSEEN);
        at += ring_record_size(record, copy.length - at) ?: copy.length;
    }
    return NULL;
}

struct perfrig_error *throttle_withhold(const sample_ring_list *rings, uint64_t since_ns)
{
    VEC_FOREACH (ring, rings) {
        TRY(throttle_scan(*ring));
        VEC_FOREACH (writer, &(*ring)->counting_writers) {
            if (writer->stopped_until_ns <= since_ns)
                writer->reason = NULL;
            for (size_t i = 0; writer->reason && i < writer->opened->group->members.count; i++)
                writer->opened->totals[i].open.withheld = writer->reason;
        }
    }
    return NULL;
}
