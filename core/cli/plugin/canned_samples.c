#include <linux/perf_event.h>
#include <math.h>

#include "cli/plugin/canned_samples.h"
#include "records/decode.h"

#define PID 4242
#define CODE 0x400000
#define PERIOD 1000
#define SAMPLES 3
#define LARGEST_RECORD 1024
#define TRAILER_FIELDS                                                                             \
    (PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME | PERFRIG_FIELD_ID | PERFRIG_FIELD_STREAM_ID |         \
     PERFRIG_FIELD_CPU | PERFRIG_FIELD_IDENTIFIER)

static const uint64_t ids[] = {11, 12};
static const uint64_t words[] = {CODE + 8, 2, 3, UINT64_MAX};

void canned_recording_init(struct canned_recording *canned, uint64_t fields, const char *name)
{
    size_t count = fields & PERFRIG_FIELD_READ ? 2 : 1;

    for (uint32_t i = 0; i < count; i++) {
        canned->attrs[i] = (struct perfrig_attr){
            .type = PERF_TYPE_SOFTWARE,
            .size = offsetof(struct perfrig_attr, config3),
            .config = i ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_CPU_CLOCK,
            .sample_period = i ? 0 : PERIOD,
            .sample_type = fields,
            .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
                           PERF_FORMAT_TOTAL_TIME_RUNNING,
            .flags = PERFRIG_ATTR_SAMPLE_ID_ALL,
            .branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
            .sample_regs_user = 0xf,
            .sample_regs_intr = 0xf,
            .sample_stack_user = sizeof(words),
        };
        canned->events[i] = (struct perfrig_sampled_event){
            .name = i ? "member" : name,
            .group = "main",
            .unit = "",
            .pmu = "software",
            .scale = 1,
            .attr = &canned->attrs[i],
            .ids = &ids[i],
            .id_count = 1,
            .index = i,
        };
        canned->event_list[i] = &canned->events[i];
    }
    canned->recording =
        (struct perfrig_recording){.events = canned->event_list, .event_count = count};
    canned->counted = (struct perfrig_event_samples){
        .name = name, .count = SAMPLES, .period = SAMPLES * PERIOD, .coverage = NAN};
    canned->counted_list = &canned->counted;
    canned->totals = (struct perfrig_sample_totals){
        .count = SAMPLES, .lost = 5, .events = &canned->counted_list, .event_count = 1};
}

static void play_records(struct stream *stream, const struct perfrig_sampled_event *event)
{
    struct perfrig_record records[] = {
        {.type = PERFRIG_RECORD_FORK, .as.task = {PID, 1, PID, 1, 1}},
        {.type = PERFRIG_RECORD_COMM, .as.comm = {event->name, PID, PID}},
        {.type = PERFRIG_RECORD_MMAP2,
         .misc = PERFRIG_MODE_USER,
         .as.mapping = {"/no such/file", PID, PID, CODE, 4096, .protection = 5}},
        {.type = PERFRIG_RECORD_LOST, .as.lost = {ids[0], 5}},
        {.type = PERFRIG_RECORD_SWITCH},
    };
    const struct perfrig_record *list[ARRAY_LENGTH(records)];

    for (size_t i = 0; i < ARRAY_LENGTH(records); i++) {
        records[i].event = event;
        records[i].fields = event->attr->sample_type & TRAILER_FIELDS;
        records[i].time_ns = i + 1;
        records[i].id = records[i].stream_id = ids[0];
        records[i].pid = records[i].tid = PID;
        list[i] = &records[i];
    }
    stream_records(stream, list, ARRAY_LENGTH(list));
    for (size_t i = 0; i < ARRAY_LENGTH(records); i++) {
        uint64_t bytes[LARGEST_RECORD / sizeof(uint64_t)];

        stream_raw(stream, bytes, encode_record(event->attr, false, list[i], bytes, sizeof(bytes)));
    }
}

/* Members that `fields` does not name stay NULL, so that a sink which trusts them is found out. */
static void add_arrays(struct perfrig_sample *sample, const struct perfrig_value *values)
{
    static const uint64_t callchain[] = {PERF_CONTEXT_KERNEL, 0xffffffff81000000, PERF_CONTEXT_USER,
                                         CODE + 8, 0};
    static const struct perfrig_branch branches[] = {{CODE, CODE + 8, 1}, {UINT64_MAX, 0, 2}};
    const struct perfrig_registers registers = {PERF_SAMPLE_REGS_ABI_64, 0xf, words};

    if (sample->fields & PERFRIG_FIELD_READ)
        sample->values = values, sample->value_count = 2;
    if (sample->fields & PERFRIG_FIELD_CALLCHAIN)
        sample->callchain = callchain, sample->callchain_length = ARRAY_LENGTH(callchain);
    if (sample->fields & PERFRIG_FIELD_RAW)
        sample->raw = words, sample->raw_size = sizeof(words) - sizeof(uint32_t);
    if (sample->fields & PERFRIG_FIELD_BRANCH_STACK)
        sample->branches = branches, sample->branch_count = ARRAY_LENGTH(branches);
    if (sample->fields & PERFRIG_FIELD_REGS_USER)
        sample->regs_user = registers;
    if (sample->fields & PERFRIG_FIELD_REGS_INTR)
        sample->regs_intr = registers;
    if (sample->fields & PERFRIG_FIELD_STACK_USER)
        sample->stack_user = words,
        sample->stack_user_size = sample->stack_user_valid = sizeof(words);
    if (sample->fields & PERFRIG_FIELD_AUX)
        sample->aux = words, sample->aux_size = sizeof(words);
}

/* The newest first, and then an empty round. */
static void play_raw_samples(struct harness *harness, struct stream *stream,
                             const struct perfrig_sample samples[static SAMPLES])
{
    uint64_t bytes[SAMPLES * LARGEST_RECORD / sizeof(uint64_t)];
    size_t size = 0;

    for (size_t i = SAMPLES; i--;)
        size += encode_sample(samples[i].event->attr, false, &samples[i], (char *)bytes + size,
                              LARGEST_RECORD);
    stream_raw(stream, bytes, size);
    harness_step(harness, "in the callback 'end_round'");
    stream_end_round(stream);
    stream_end_round(stream);
}

void canned_recording_play(struct harness *harness, struct stream *stream,
                           const struct canned_recording *canned, bool is_raw)
{
    const struct perfrig_sampled_event *event = &canned->events[0];
    const struct perfrig_value values[] = {
        {event, ids[0], PERIOD, 0, PERIOD},
        {&canned->events[1], ids[1], 7, 0, 7},
    };
    struct perfrig_sample samples[SAMPLES];
    const struct perfrig_sample *list[SAMPLES];

    for (size_t i = 0; i < SAMPLES; i++) {
        samples[i] = (struct perfrig_sample){
            .event = event,
            .fields = event->attr->sample_type,
            .misc = i ? PERFRIG_MODE_USER : PERFRIG_MODE_KERNEL,
            .ip = i ? CODE + 8 : UINT64_MAX,
            .pid = i ? PID : -1,
            .tid = i ? PID : -1,
            .time_ns = PERIOD * (i + 1),
            .addr = i ? CODE : UINT64_MAX,
            .id = ids[0],
            .stream_id = ids[0],
            .cpu = 3,
            .period = PERIOD,
            .weight = i * 100,
            .data_src = i ? 0x68100142 : UINT64_MAX,
            .data_page_size = 4096,
        };
        /* The last one has its fields, but its arrays are empty. */
        if (i < SAMPLES - 1)
            add_arrays(&samples[i], values);
        else if (samples[i].fields & PERFRIG_FIELD_READ)
            samples[i].values = values, samples[i].value_count = 2;
        if (i && samples[i].values)
            samples[i].flags = PERFRIG_SAMPLE_HAS_DELTAS;
        list[i] = &samples[i];
    }
    if (is_raw)
        stream_use_raw(stream);
    harness_step(harness, "in the callback '%s'", is_raw ? "raw" : "records");
    play_records(stream, event);
    if (is_raw) {
        play_raw_samples(harness, stream, samples);
        return;
    }
    harness_step(harness, "in the callback 'dump'");
    stream_dump(stream, &(struct perfrig_dump){.cause = "command", .time_ns = PERIOD});
    harness_step(harness, "in the callback 'samples'");
    stream_samples(stream, list, SAMPLES);
}
