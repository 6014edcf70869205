#include "measure/sampling/sampler.h"

#include <math.h>
#include <string.h>

#include "lib/clock.h"
#include "measure/sampling/budget.h"
#include "measure/sampling/flight.h"
#include "measure/sampling/recording.h"
#include "measure/sampling/throttle.h"
#include "records/decode.h"
#include "stream/record_stream.h"

/* Rings wake us at half full. These are the longest waits: for streams to keep up with the run, */
#define USUAL_TICK_NS (100 * NS_PER_MS)
/* for a budget to switch in time, */
#define BUDGET_TICK_NS (10 * NS_PER_MS)
/* and for sinks that are behind to have caught up. */
#define BACKLOG_TICK_NS NS_PER_MS
/* Past this, the side band goes out without waiting for a dump. */
#define MOST_SIDE_BAND_KEPT (8 << 20)

struct policy_budget {
    const struct job_sampling *policy;
    struct budget budget;
};

struct sampler {
    struct counters *counters;
    sample_ring_list rings;
    struct perfrig_recording recording;
    VEC(struct policy_budget) budgets;
    struct flight flight;
    bool has_forward;
    bool has_backward;
    const char *dump_cause; /* of a dump that is wanted */
    uint64_t dump_count;
    uint64_t new_tasks;
    uint64_t due_ns;
    uint64_t interval_start_ns;
    struct sink_thread *sink_thread;

    /* These belong to the sink thread's thread. */
    struct stream *stream;
    struct record_stream *records;
};

/* What the sink thread does with an sink_work's records. */
struct delivery {
    struct sampler *sampler;
    struct perfrig_dump dump; /* if it has a cause */
    bool follows_gap;
    bool precedes_gap;
    size_t size;
    _Alignas(uint64_t) char records[];
};

static struct perfrig_error *push(struct sampler *sampler, const void *records, size_t size)
{
    size_t used;
    struct perfrig_error *error = record_stream_push(sampler->records, records, size, &used);

    if (error && error->status == PERFRIG_BAD_INPUT)
        error->status = PERFRIG_SYSTEM_ERROR;
    return error_context(error, "the kernel's ring");
}

static struct perfrig_error *deliver_records(struct sink_work *sink_work)
{
    const struct delivery *delivery = (const void *)sink_work->bytes;
    struct sampler *sampler = delivery->sampler;

    if (delivery->dump.cause) {
        TRY(record_stream_flush(sampler->records));
        stream_dump(sampler->stream, &delivery->dump);
    }
    if (delivery->follows_gap)
        record_stream_mark_gap(sampler->records);
    TRY(push(sampler, delivery->records, delivery->size));
    if (delivery->precedes_gap)
        record_stream_mark_gap(sampler->records);
    if (delivery->dump.cause) {
        TRY(record_stream_flush(sampler->records));
        stream_end_dump(sampler->stream);
    }
    return NULL;
}

static struct perfrig_error *deliver_round(struct sink_work *sink_work)
{
    return record_stream_end_round(((struct sampler *)sink_work->context)->records);
}

/* A LOST record comes only with the next one that fits, so losses at the very end have none. */
static struct perfrig_error *deliver_end(struct sink_work *sink_work)
{
    struct sampler *sampler = sink_work->context;
    const struct perfrig_sampled_event *const *event = sampler->recording.events;
    struct perfrig_record record = {.type = PERFRIG_RECORD_LOST,
                                    .time_ns = clock_now_ns(),
                                    .pid = -1,
                                    .tid = -1,
                                    .cpu = UINT32_MAX};
    uint64_t lost, bytes[16];

    TRY(record_stream_flush(sampler->records));
    memcpy(&lost, sink_work->bytes, sizeof(lost));
    record.as.lost.count = lost - MIN(record_stream_totals(sampler->records)->lost, lost);
    if (!record.as.lost.count)
        return NULL;
    while (!(*event)->attr->sample_period || !(*event)->id_count)
        event++;
    record.id = record.as.lost.id = (*event)->ids[0];
    TRY(push(sampler, bytes, encode_record((*event)->attr, false, &record, bytes, sizeof(bytes))));
    return record_stream_flush(sampler->records);
}

static struct delivery *delivery_of(struct sink_work *sink_work)
{
    return (void *)sink_work->bytes;
}

static struct sink_work *new_delivery(struct sampler *sampler, size_t size)
{
    struct sink_work *sink_work =
        sink_work_new(deliver_records, NULL, sizeof(struct delivery) + size);

    if (sink_work)
        *delivery_of(sink_work) = (struct delivery){.sampler = sampler, .size = size};
    return sink_work;
}

static struct perfrig_error *send_copy(struct sampler *sampler, const struct buffer *records,
                                       struct perfrig_dump dump, bool follows_gap)
{
    struct sink_work *sink_work = records->failed ? NULL : new_delivery(sampler, records->length);

    TRY_ALLOC(sink_work);
    memcpy(delivery_of(sink_work)->records, buffer_text(records), records->length);
    delivery_of(sink_work)->dump = dump;
    delivery_of(sink_work)->follows_gap = follows_gap;
    sink_thread_send(sampler->sink_thread, sink_work);
    return NULL;
}

static struct budget *budget_of(struct sampler *sampler, const struct job_sampling *policy)
{
    VEC_FOREACH (entry, &sampler->budgets)
        if (entry->policy == policy)
            return &entry->budget;
    return NULL;
}

static struct perfrig_error *drain_samples(struct sampler *sampler, struct sample_ring *ring,
                                           size_t size)
{
    struct sink_work *sink_work = new_delivery(sampler, size);
    struct budget *budget = budget_of(sampler, ring->policy);

    TRY_ALLOC(sink_work);
    struct delivery *delivery = delivery_of(sink_work);
    ring_take(&ring->ring, delivery->records, size);
    if (budget)
        delivery->size = budget_admit(budget, delivery->records, size);
    delivery->precedes_gap = delivery->size < size;
    sink_thread_send(sampler->sink_thread, sink_work);
    return NULL;
}

/* A loss of no samples tells the stream, and any later reader, that switches are missing. */
static void tell_of_lost_side_band(struct sampler *sampler)
{
    const struct perfrig_sampled_event *event =
        sampler->recording.events[sampler->recording.event_count - 1];
    uint64_t id = event->id_count ? event->ids[0] : 0, bytes[16];
    const struct perfrig_record loss = {
        .type = PERFRIG_RECORD_LOST, .time_ns = clock_now_ns(), .id = id, .as.lost.id = id};

    if (attr_has_mark(event->attr, MARK_HAS_SWITCHES))
        buffer_append(&sampler->flight.side_band, bytes,
                      encode_record(event->attr, false, &loss, bytes, sizeof(bytes)));
    notices_warn(sampler->counters->plan->notices,
                 "some records of mappings and task names were lost, so some samples have no name");
}

/* Its LOST records are left out, or sinks would count them among the samples. */
static struct perfrig_error *drain_side_band(struct sampler *sampler, struct sample_ring *ring,
                                             size_t size)
{
    AUTO_FREE char *records = malloc(size);

    TRY_ALLOC(records);
    ring_take(&ring->ring, records, size);
    for (size_t at = 0, next; (next = ring_record_size(records + at, size - at)); at += next) {
        sampler->new_tasks += ring_record_type(records + at) == PERFRIG_RECORD_FORK;
        if (ring_record_type(records + at) == PERFRIG_RECORD_LOST)
            tell_of_lost_side_band(sampler);
        else
            buffer_append(&sampler->flight.side_band, records + at, next);
    }
    return NULL;
}

static struct perfrig_error *drain_round(struct sampler *sampler)
{
    struct buffer *side_band = &sampler->flight.side_band;
    size_t count = sampler->rings.count;

    /* A sample must not reach the sinks a round before the mapping that it lies in. */
    for (size_t i = 0; i < count; i++) {
        struct sample_ring *ring = sampler->rings.items[i];
        size_t size = ring->policy ? 0 : ring_waiting(&ring->ring);

        if (size)
            TRY(drain_side_band(sampler, ring, size));
    }
    TRY_ALLOC(!side_band->failed);
    if (side_band->length > (sampler->has_forward ? 0 : MOST_SIDE_BAND_KEPT)) {
        TRY(send_copy(sampler, side_band, (struct perfrig_dump){0}, false));
        buffer_clear(side_band);
    }
    /* Taking turns at being first keeps one CPU from spending all of a budget. */
    for (size_t i = 0; i < count; i++) {
        struct sample_ring *ring = sampler->rings.items[(sampler->due_ns + i) % count];
        size_t size = ring->policy && !ring->group->is_backward ? ring_waiting(&ring->ring) : 0;

        TRY(throttle_scan(ring));
        if (size)
            TRY(drain_samples(sampler, ring, size));
    }

    struct sink_work *round = sink_work_new(deliver_round, sampler, 0);
    TRY_ALLOC(round);
    sink_thread_send(sampler->sink_thread, round);
    return NULL;
}

static struct perfrig_error *drain_within_budgets(struct sampler *sampler, uint64_t now_ns)
{
    VEC_FOREACH (entry, &sampler->budgets)
        budget_fill(&entry->budget, now_ns);
    TRY(drain_round(sampler));
    VEC_FOREACH (entry, &sampler->budgets)
        TRY(counters_hold(sampler->counters, entry->policy, entry->budget.is_held));
    return NULL;
}

static struct perfrig_error *dump(struct sampler *sampler, const char *cause)
{
    LOCAL_BUFFER(records);
    bool has_gap = false;

    sampler->dump_cause = NULL;
    TRY(flight_dump(&sampler->flight, &sampler->rings, &records, &has_gap));
    /* A flight recorder is meant to keep only the newest. A live view's other sinks are not. */
    VEC_FOREACH (ring, &sampler->rings)
        if (has_gap && (*ring)->policy && (*ring)->group->is_backward &&
            !(*ring)->policy->overwrite)
            notices_warn(sampler->counters->plan->notices,
                         "a ring filled between two snapshots, so every sink has only the newest "
                         "samples of that interval; enlarge `buffer`, or shorten `interval`");
    return send_copy(sampler, &records,
                     (struct perfrig_dump){cause, sampler->dump_count++,
                                           clock_now_ns() - sampler->recording.start_ns},
                     has_gap);
}

struct perfrig_error *sampler_serve(struct sampler *sampler, struct pollfd *fds)
{
    if (!sampler)
        return NULL;

    uint64_t now_ns = clock_now_ns();
    bool is_due = now_ns >= sampler->due_ns || sampler->dump_cause;
    for (size_t i = 0; i < sampler->rings.count; i++)
        is_due |= fds[i].revents != 0;
    sample_rings_update_poll(&sampler->rings, fds);
    if (!is_due)
        return NULL;

    /* What does not fit stays in the rings, where the kernel counts exactly what is lost. */
    if (sink_thread_is_full(sampler->sink_thread)) {
        sampler->due_ns = now_ns + BACKLOG_TICK_NS;
        return NULL;
    }
    sampler->due_ns = now_ns + (sampler->budgets.count ? BUDGET_TICK_NS : USUAL_TICK_NS);
    TRY(drain_within_budgets(sampler, now_ns));
    return sampler->dump_cause ? dump(sampler, sampler->dump_cause) : NULL;
}

struct perfrig_error *sampler_finish(struct sampler *sampler)
{
    uint64_t lost = 0;

    VEC_FOREACH (opened, &sampler->counters->groups) {
        for (size_t i = 0; i < (*opened)->group->members.count; i++) {
            if ((*opened)->group->roles & ROLE_SAMPLE)
                lost += (*opened)->values[i].lost;
            else if ((*opened)->values[i].lost)
                tell_of_lost_side_band(sampler);
        }
    }
    TRY(drain_within_budgets(sampler, clock_now_ns()));
    if (sampler->has_backward)
        TRY(dump(sampler, "end"));

    struct sink_work *end = sink_work_new(deliver_end, sampler, sizeof(lost));
    TRY_ALLOC(end);
    memcpy(end->bytes, &lost, sizeof(lost));
    sink_thread_send(sampler->sink_thread, end);
    return NULL;
}

struct perfrig_error *sampler_open(struct counters *counters, struct sampler **opened)
{
    struct sampler *sampler = ARENA_NEW(counters->arena, struct sampler);

    TRY_ALLOC(*opened = sampler);
    sampler->counters = counters;
    TRY(sample_rings_open(counters, &sampler->rings));
    VEC_FOREACH (item, &sampler->rings) {
        const struct sample_ring *ring = *item;

        sampler->has_backward |= ring->group->is_backward;
        sampler->has_forward |=
            ring->policy ? !ring->group->is_backward : attr_has_mark(ring->attr, MARK_HAS_SWITCHES);
        if (ring->policy && ring->policy->max_rate && !budget_of(sampler, ring->policy))
            TRY_ALLOC(VEC_PUSH(counters->arena, &sampler->budgets,
                               (struct policy_budget){.policy = ring->policy}));
    }
    if (!sampler->rings.count) {
        *opened = NULL;
        return NULL;
    }
    TRY(flight_open(counters->plan->job, &sampler->rings, counters->arena, &sampler->flight));
    return recording_describe(counters, &sampler->recording);
}

struct perfrig_error *sampler_start(struct sampler *sampler, const struct target *target,
                                    struct stream *stream, struct sink_thread *sink_thread)
{
    const struct plan *plan = sampler->counters->plan;
    const struct perfrig_cpu_model *model;
    const struct perfrig_sampled_event *last =
        sampler->recording.events[sampler->recording.event_count - 1];

    sampler->stream = stream;
    sampler->sink_thread = sink_thread;
    TRY(machine_cpu_model(plan->machine, &model));
    TRY(record_stream_open(stream,
                           &(struct record_source){.recording = &sampler->recording,
                                                   .arch = model->arch,
                                                   .deltas_are_per_cpu = target->own_cgroup,
                                                   .notices = plan->notices},
                           &sampler->records));
    if (last->attr->flags & PERFRIG_ATTR_MMAP)
        TRY(recording_catch_up(plan, target, last, &sampler->flight.side_band));
    VEC_FOREACH (entry, &sampler->budgets)
        entry->budget = budget_start(entry->policy->max_rate, clock_now_ns());
    return NULL;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->records)
        record_stream_close(sampler->records);
    flight_close(&sampler->flight);
    sample_rings_close(&sampler->rings);
}

struct perfrig_recording *sampler_recording(struct sampler *sampler)
{
    return sampler ? &sampler->recording : NULL;
}

size_t sampler_poll_count(const struct sampler *sampler)
{
    return sampler ? sampler->rings.count : 0;
}

uint64_t sampler_deadline(const struct sampler *sampler)
{
    return sampler ? sampler->due_ns : UINT64_MAX;
}

struct perfrig_error *sampler_withhold_throttled(struct sampler *sampler, uint64_t read_at_ns)
{
    if (!sampler)
        return NULL;
    TRY(throttle_withhold(&sampler->rings, sampler->interval_start_ns));
    sampler->interval_start_ns = read_at_ns;
    return NULL;
}

struct perfrig_error *sampler_see_interval(struct sampler *sampler,
                                           const struct perfrig_interval *interval)
{
    bool fires = false;

    if (sampler)
        TRY(flight_check_triggers(&sampler->flight, interval, &fires));
    if (fires)
        sampler_ask_for_dump(sampler, "trigger");
    return NULL;
}

bool sampler_ask_for_dump(struct sampler *sampler, const char *cause)
{
    if (!sampler || !sampler->has_backward)
        return false;
    sampler->dump_cause = cause;
    return true;
}

bool sampler_takes_samples(const struct sampler *sampler)
{
    return sampler->recording.events[0]->attr->config1 != MARK_HAS_SWITCHES;
}

const struct perfrig_sample_totals *sampler_totals(struct sampler *sampler)
{
    return record_stream_totals(sampler->records);
}

double sampler_new_tasks(const struct sampler *sampler)
{
    VEC_FOREACH (ring, &sampler->rings)
        if (!(*ring)->policy)
            return (double)sampler->new_tasks;
    return NAN;
}
