/* The way into a record queue: every record is checked and counted, whoever wants it. */
#include "stream/queue/queue.h"

#include <inttypes.h>

#include "stream/queue/record_totals.h"
#include "stream/threads/syscalls.h"

/* Deltas and deferred callchains depend on the order, so these need it whatever the sinks ask. */
#define DISORDERING (PERFRIG_ATTR_DEFER_CALLCHAIN | PERFRIG_ATTR_WRITE_BACKWARD)

struct record_queue {
    struct unparsed_records *unparsed;
    bool wants_samples;
    struct record_totals totals;
    uint64_t position;
    uint64_t previous_ns; /* stands in where a record has no time */
    uint64_t latest_ns;
    uint64_t latest_of_last_round_ns;
    uint64_t gaps;
    struct held_record *arrivals;
    struct batcher out;
};

static bool any_attr(const struct perfrig_recording *recording, uint64_t flags, uint64_t fields)
{
    for (size_t i = 0; i < recording->event_count; i++)
        if (recording->events[i]->attr->flags & flags ||
            recording->events[i]->attr->sample_type & fields)
            return true;
    return false;
}

bool records_stand_alone(const struct perfrig_recording *recording)
{
    return !any_attr(recording, DISORDERING, PERFRIG_FIELD_READ);
}

/* Then a run's results need every record, in order, whatever the sinks need. */
static bool follows_threads(const struct perfrig_recording *recording)
{
    for (size_t i = 0; i < recording->event_count; i++)
        if (attr_has_mark(recording->events[i]->attr, MARK_HAS_SWITCHES))
            return true;
    return syscalls_are_in(recording);
}

static struct perfrig_error *set_up(struct record_queue *queue, const struct record_source *source,
                                    uint32_t needs)
{
    const struct perfrig_recording *recording = source->recording;

    if (needs & PERFRIG_NEED_WAITS || follows_threads(recording))
        needs |= PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS | PERFRIG_NEED_TIME_ORDER;
    TRY(event_table_init(&queue->out.events, recording, source->arch, source->is_swapped));
    TRY(record_totals_init(&queue->totals, recording));
    queue->unparsed = source->unparsed;
    queue->out.notices = source->notices;
    queue->out.hold_limit = source->hold_limit ?: QUEUE_HOLD_LIMIT;
    queue->out.deltas_are_per_cpu = source->deltas_are_per_cpu;
    queue->wants_samples = needs & PERFRIG_NEED_SAMPLES;
    queue->out.wants_records = needs & (PERFRIG_NEED_RECORDS | PERFRIG_NEED_SYMBOLS);
    queue->out.has_readings = any_attr(recording, 0, PERFRIG_FIELD_READ);
    queue->out.is_ordered = (queue->wants_samples || queue->out.wants_records) &&
                            queue->out.events.sampler->sample_time_at &&
                            (needs & (PERFRIG_NEED_TIME_ORDER | PERFRIG_NEED_SYMBOLS) ||
                             any_attr(recording, DISORDERING, 0));

    TRY_ALLOC(queue->out.scratch = malloc(SCRATCH_WORDS * sizeof(uint64_t)));
    TRY_ALLOC(queue->arrivals =
                  malloc(QUEUE_PUSH_SIZE / RECORD_HEADER_SIZE * sizeof(*queue->arrivals)));
    for (size_t i = 0; i < BATCH_LIMIT; i++) {
        queue->out.sample_list[i] = &queue->out.samples[i];
        queue->out.record_list[i] = &queue->out.records[i];
    }
    return NULL;
}

struct perfrig_error *record_queue_open(const struct record_source *source, uint32_t needs,
                                        struct record_queue **queue)
{
    TRY_ALLOC(*queue = calloc(1, sizeof(**queue)));

    struct perfrig_error *error = set_up(*queue, source, needs);
    if (error) {
        record_queue_close(*queue);
        *queue = NULL;
    }
    return error;
}

void record_queue_close(struct record_queue *queue)
{
    if (!queue)
        return;
    event_table_free(&queue->out.events);
    record_totals_free(&queue->totals);
    reorder_buffer_free(&queue->out.held);
    deltas_free(&queue->out.deltas);
    deferred_free(&queue->out.chains);
    free(queue->out.scratch);
    free(queue->arrivals);
    free(queue);
}

bool record_queue_is_ordered(const struct record_queue *queue)
{
    return queue->out.is_ordered;
}

/* The records of one walk that are to be held. */
struct arrivals {
    struct held_record *next;
    bool are_ordered;
    uint64_t previous_ns;
    uint64_t earliest_ns;
    uint64_t latest_ns;
};

/* One walk over a run of records. */
struct intake {
    struct record_queue *queue;
    const uint8_t *bytes;
    size_t size;
    size_t offset;
    bool is_inspection; /* nothing is counted or kept */
    struct arrivals arrivals;
};

static struct intake start_intake(struct record_queue *queue, const void *bytes, size_t size,
                                  bool is_inspection)
{
    struct arrivals none = {queue->arrivals, queue->out.is_ordered, queue->previous_ns, UINT64_MAX,
                            0};

    return (struct intake){queue, bytes, size, 0, is_inspection, none};
}

static inline void arrive(struct arrivals *arrivals, const struct layout *layout, size_t offset,
                          bool has_time, uint64_t time_ns)
{
    if (!arrivals->are_ordered)
        time_ns = 0;
    else if (!has_time || time_ns == UINT64_MAX)
        time_ns = arrivals->previous_ns;
    arrivals->previous_ns = time_ns;
    arrivals->earliest_ns = MIN(arrivals->earliest_ns, time_ns);
    arrivals->latest_ns = MAX(arrivals->latest_ns, time_ns);
    *arrivals->next++ = (struct held_record){time_ns, (uint32_t)offset, layout->event->index};
}

/* Takes the sound samples with one id that come next. It works on copies, which fit in registers.
 */
CURSOR_INLINE void take_like_samples(struct intake *intake, const struct layout *shared,
                                     bool is_swapped, bool are_kept)
{
    struct record_queue *queue = intake->queue;
    const uint8_t *bytes = intake->bytes;
    size_t offset = intake->offset, size = intake->size, end = MIN(size, QUEUE_PUSH_SIZE);
    size_t id_at = event_table_id_at(&queue->out.events);
    uint64_t id = id_at ? load_u64(bytes + offset + id_at, false) : 0;
    struct arrivals arrivals = intake->arrivals;
    struct layout layout = *shared;
    struct sample_digest digest;
    uint64_t count = 0, period = 0;

    layout.is_swapped = is_swapped;
    while (offset < end && size - offset >= RECORD_HEADER_SIZE) {
        struct record_header header = record_header_at(bytes + offset, is_swapped);

        if (header.type != PERFRIG_RECORD_SAMPLE || header.size > size - offset ||
            header.size < id_at + sizeof(id) ||
            (id_at && load_u64(bytes + offset + id_at, false) != id) ||
            !digest_sample(&layout, bytes + offset, header.size, queue->out.scratch, &digest))
            break;
        count++;
        period += digest.period;
        if (are_kept)
            arrive(&arrivals, &layout, offset, layout.sample_time_at, digest.time_ns);
        offset += header.size;
    }
    if (!intake->is_inspection)
        record_totals_add_samples(&queue->totals, layout.event->index, count, period);
    intake->arrivals = arrivals;
    intake->offset = offset;
}

/* False if not even the first is sound, or has the id of an event. */
static bool take_samples(struct intake *intake, size_t first_size)
{
    struct record_queue *queue = intake->queue;
    size_t start = intake->offset;
    const struct layout *layout =
        event_table_for_sample(&queue->out.events, intake->bytes + start, first_size);

    if (!layout)
        return false;
    /* Decoding all of a sample is slow, and can wait until it is pushed. */
    if (intake->is_inspection && !layout->head_size && layout->sample_time_at) {
        arrive(&intake->arrivals, layout, start, true,
               layout_peek_time(layout, intake->bytes + start));
        intake->offset += first_size;
    } else if (layout->is_swapped) { /* a copy of the loop for each common case */
        take_like_samples(intake, layout, true, queue->wants_samples);
    } else if (queue->wants_samples) {
        take_like_samples(intake, layout, false, true);
    } else {
        take_like_samples(intake, layout, false, false);
    }
    return intake->offset > start;
}

static struct perfrig_error *skip_unparsed(struct intake *intake, struct record_header header)
{
    struct unparsed_records *unparsed = intake->queue->unparsed;

    if (!unparsed && header.type == PERFRIG_RECORD_SAMPLE)
        return error_new(
            PERFRIG_BAD_INPUT,
            "a sample has no id of the recording's events, or its fields do not fit its %u bytes",
            header.size);
    if (!unparsed)
        return error_new(PERFRIG_BAD_INPUT,
                         "the fields of a record of type %" PRIu32 " do not fit its %u bytes",
                         header.type, header.size);
    if (!intake->is_inspection)
        unparsed_records_add(unparsed, header.type);
    return NULL;
}

static struct perfrig_error *take_record(struct intake *intake, struct record_header header)
{
    struct record_queue *queue = intake->queue;
    const uint8_t *bytes = intake->bytes + intake->offset;
    const struct layout *layout = event_table_for_record(&queue->out.events, bytes, header.size);
    struct perfrig_record *record = queue->out.records;
    uint64_t *scratch = queue->out.scratch;

    if (intake->is_inspection) {
        arrive(&intake->arrivals, layout, intake->offset, layout->trailer_time_at,
               layout_peek_time(layout, bytes));
        return NULL;
    }
    if (!decode_record(layout, bytes, &scratch, record))
        return skip_unparsed(intake, header);
    if (!record_totals_add_record(&queue->totals, record))
        return NULL;
    if (!queue->wants_samples && !queue->out.wants_records)
        return NULL;
    if (header.type == PERFRIG_RECORD_CALLCHAIN_DEFERRED)
        TRY_ALLOC(deferred_add(&queue->out.chains, record));
    arrive(&intake->arrivals, layout, intake->offset, layout->trailer_time_at, record->time_ns);
    return NULL;
}

static struct perfrig_error *skip_record(struct intake *intake, struct record_header header)
{
    if (!header.type || header.type >= RECORD_TYPE_LIMIT)
        return error_new(PERFRIG_BAD_INPUT, "a record has the impossible type %" PRIu32,
                         header.type);
    if (!intake->is_inspection &&
        (header.type < RECORD_FIRST_OF_PERF || header.type > RECORD_LAST_OF_PERF))
        intake->queue->totals.sums.unknown_records++;
    return NULL;
}

static struct perfrig_error *walk(struct intake *intake)
{
    size_t size = intake->size;
    bool is_swapped = intake->queue->out.events.sampler->is_swapped;

    TRY_ALLOC(event_table_update(&intake->queue->out.events));
    while (intake->offset < MIN(size, QUEUE_PUSH_SIZE)) {
        size_t left = size - intake->offset;

        if (left < RECORD_HEADER_SIZE)
            return error_new(PERFRIG_BAD_INPUT, "a record is cut short");

        struct record_header header = record_header_at(intake->bytes + intake->offset, is_swapped);
        if (header.size < RECORD_HEADER_SIZE || header.size > left)
            return error_new(PERFRIG_BAD_INPUT, "a record has the impossible size %u", header.size);
        if (header.type == PERFRIG_RECORD_SAMPLE && take_samples(intake, header.size))
            continue;
        if (header.type == PERFRIG_RECORD_SAMPLE)
            TRY(skip_unparsed(intake, header));
        else if (header.type && header.type <= DECODE_LAST_RECORD_TYPE)
            TRY(take_record(intake, header));
        else
            TRY(skip_record(intake, header));
        intake->offset += header.size;
    }
    return NULL;
}

/* What follows a flush owes nothing to the times before it. */
static void start_afresh(struct record_queue *queue)
{
    queue->out.is_flushing = false;
    queue->out.due = (struct record_key){0};
    queue->latest_ns = queue->latest_of_last_round_ns = queue->out.released_ns = 0;
}

struct perfrig_error *record_queue_push(struct record_queue *queue, const void *bytes, size_t size,
                                        size_t *used)
{
    struct intake intake = start_intake(queue, bytes, size, false);

    if (queue->out.is_flushing)
        start_afresh(queue);

    struct perfrig_error *error = walk(&intake);
    size_t count = (size_t)(intake.arrivals.next - queue->arrivals);
    *used = intake.offset;
    queue->previous_ns = intake.arrivals.previous_ns;
    queue->latest_ns = MAX(queue->latest_ns, intake.arrivals.latest_ns);
    if (!count)
        return error;

    struct record_block *block = reorder_buffer_add(&queue->out.held, queue->position++, bytes,
                                                    intake.offset, queue->arrivals, count);
    if (!block)
        return error_worst(error, error_no_memory());
    block->gaps_before = queue->gaps;
    return error;
}

struct perfrig_error *record_queue_inspect(struct record_queue *queue, const void *bytes,
                                           size_t size, size_t *used, uint64_t *earliest_ns)
{
    struct intake intake = start_intake(queue, bytes, size, true);
    struct perfrig_error *error = walk(&intake);

    *used = intake.offset;
    queue->previous_ns = intake.arrivals.previous_ns;
    *earliest_ns = MIN(intake.arrivals.earliest_ns, queue->previous_ns);
    return error;
}

struct perfrig_error *record_queue_next(struct record_queue *queue, struct record_batch *batch)
{
    return batcher_next(&queue->out, batch);
}

void record_queue_announce(struct record_queue *queue, struct record_key block)
{
    queue->out.due = block;
    queue->position = block.position;
    queue->previous_ns = block.time_ns;
}

void record_queue_end_round(struct record_queue *queue)
{
    queue->out.due = (struct record_key){queue->latest_of_last_round_ns, UINT64_MAX};
    queue->latest_of_last_round_ns = queue->latest_ns;
}

void record_queue_flush(struct record_queue *queue)
{
    queue->out.is_flushing = true;
    queue->out.untold_losses += record_totals_take_untold_losses(&queue->totals);
}

void record_queue_mark_gap(struct record_queue *queue)
{
    queue->gaps++;
}

const struct perfrig_sample_totals *record_queue_totals(struct record_queue *queue)
{
    return record_totals_get(&queue->totals);
}
