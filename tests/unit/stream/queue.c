#include "stream/queue/queue.h"
#include "../unit.h"
#include "lib/buffer.h"
#include "records/decode.h"

#define ORDERED (PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS | PERFRIG_NEED_TIME_ORDER)
#define DUMMY_ID 99

/* A leader with the ids 10 and 11 on two CPUs, its member with 20 and 21, and a dummy event. */
static struct rig {
    struct perfrig_attr attrs[3];
    uint64_t ids[3][3];
    struct perfrig_sampled_event events[3];
    const struct perfrig_sampled_event *list[3];
    struct perfrig_recording recording;
    struct notices notices;
    struct record_queue *queue;
    struct buffer seen;
} rig;

static void close_rig(void)
{
    record_queue_close(rig.queue);
    notices_free(&rig.notices);
    buffer_free(&rig.seen);
}

static void open_rig(uint32_t needs, uint64_t flags, size_t hold_limit)
{
    static const char *const names[] = {"leader", "member", "dummy"};
    const uint64_t fields = PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME |
                            PERFRIG_FIELD_CPU | PERFRIG_FIELD_READ | PERFRIG_FIELD_CALLCHAIN;

    close_rig();
    rig = (struct rig){.ids = {{10, 11, 12}, {20, 21, 22}, {DUMMY_ID}}, .notices = NOTICES_INIT};
    for (uint32_t i = 0; i < 3; i++) {
        rig.attrs[i] = (struct perfrig_attr){
            .type = 1,
            .config = i == 2 ? 9 : i,
            .sample_period = i == 1 ? 0 : 1000,
            .sample_type = fields,
            .read_format = PERFRIG_READ_GROUP | PERFRIG_READ_ID,
            .flags = flags | (i == 1 ? 0 : PERFRIG_ATTR_SAMPLE_ID_ALL),
        };
        rig.events[i] = (struct perfrig_sampled_event){
            names[i], "", "", "", 1, &rig.attrs[i], rig.ids[i], i == 2 ? 1 : 2, i, i == 2 ? 2 : 0};
        rig.list[i] = &rig.events[i];
    }
    rig.recording = (struct perfrig_recording){.events = rig.list, .event_count = 3};

    struct record_source source = {&rig.recording, .hold_limit = hold_limit,
                                   .notices = &rig.notices};
    assert_ok(record_queue_open(&source, needs, &rig.queue));
}

/* A sample shows as its time, "+" and its member's delta, and "/" before each frame. */
static void note_sample(const struct perfrig_sample *sample)
{
    buffer_printf(&rig.seen, "%d", (int)sample->time_ns);
    assert_ptr_equal(sample->values[1].event, &rig.events[1]);
    if (sample->flags & PERFRIG_SAMPLE_HAS_DELTAS && sample->values[1].delta)
        buffer_printf(&rig.seen, "+%d", (int)sample->values[1].delta);
    for (size_t i = 0; i < sample->callchain_length; i++)
        buffer_printf(&rig.seen, "/%d", (int)sample->callchain[i]);
    buffer_puts(&rig.seen, " ");
}

static void drain(void)
{
    struct record_batch batch;

    do {
        assert_ok(record_queue_next(rig.queue, &batch));
        assert_false(batch.sample_count && batch.record_count);
        for (size_t i = 0; i < batch.sample_count; i++)
            note_sample(batch.samples[i]);
        for (size_t i = 0; i < batch.record_count; i++)
            buffer_printf(&rig.seen, "r%d ", (int)batch.records[i]->type);
    } while (!record_batch_is_empty(&batch));
}

static void expect(const char *seen)
{
    drain();
    assert_string_equal(buffer_text(&rig.seen), seen);
    buffer_clear(&rig.seen);
}

static void expect_at_flush(const char *seen)
{
    record_queue_flush(rig.queue);
    expect(seen);
}

static struct perfrig_error *try_sample(struct perfrig_sample sample, uint64_t member_total)
{
    struct perfrig_value values[] = {{.id = 10 + sample.cpu},
                                     {.id = 20 + sample.cpu, .total = member_total}};
    uint8_t bytes[256];
    size_t used;

    sample.id = values[0].id;
    sample.values = values;
    sample.value_count = 2;
    return record_queue_push(rig.queue, bytes,
                             encode_sample(rig.attrs, false, &sample, bytes, sizeof(bytes)), &used);
}

#define SAMPLE(total, ...)                                                                         \
    (assert_ok(try_sample((struct perfrig_sample){__VA_ARGS__}, total)), drain())

static void push_record(struct perfrig_record record)
{
    uint8_t bytes[256];
    size_t size, used;

    record.id = DUMMY_ID;
    size = encode_record(&rig.attrs[2], false, &record, bytes, sizeof(bytes));
    assert_ok(record_queue_push(rig.queue, bytes, size, &used));
    assert_int_equal(used, size);
    drain();
}

#define RECORD(kind, ...)                                                                          \
    push_record((struct perfrig_record){.type = PERFRIG_RECORD_##kind, __VA_ARGS__})

UNIT_TEST(a_round_releases_what_is_older_than_the_round_before)
{
    open_rig(ORDERED, 0, 0);
    SAMPLE(0, .time_ns = 5);
    SAMPLE(0, .time_ns = 3, .cpu = 1);
    record_queue_end_round(rig.queue);
    expect("");
    SAMPLE(0, .time_ns = 7);
    RECORD(COMM, .time_ns = 4);
    record_queue_end_round(rig.queue);
    expect("3 r3 5 ");
    record_queue_end_round(rig.queue);
    expect("7 ");
    assert_int_equal(rig.notices.texts.count, 0);

    SAMPLE(0, .time_ns = 6);
    expect("6 ");
    assert_non_null(strstr(rig.notices.texts.items[0], "written late"));
}

UNIT_TEST(nothing_is_held_unless_order_is_needed)
{
    open_rig(PERFRIG_NEED_SAMPLES, 0, 0);
    SAMPLE(0, .time_ns = 5);
    RECORD(COMM, .time_ns = 4);
    SAMPLE(0, .time_ns = 3, .cpu = 1);
    expect("5 3 ");
    assert_int_equal(rig.notices.texts.count, 0);
}

UNIT_TEST(past_the_limit_the_oldest_go_out_and_disorder_is_told)
{
    open_rig(ORDERED, 0, 1000);
    for (uint64_t time = 100; time < 120; time++)
        SAMPLE(0, .time_ns = time);
    assert_int_equal(strncmp(buffer_text(&rig.seen), "100 101 ", 8), 0);
    assert_int_equal(rig.notices.texts.count, 0);
    SAMPLE(0, .time_ns = 50, .cpu = 1);
    assert_non_null(strstr(rig.notices.texts.items[0], "memory"));
}

UNIT_TEST(random_arrivals_come_out_sorted)
{
    uint64_t seed = 1;
    char *next;

    open_rig(ORDERED, 0, 0);
    for (int i = 0; i < 3000; i++)
        SAMPLE(0, .time_ns = unit_random(&seed) % 1000);
    record_queue_flush(rig.queue);
    drain();
    next = rig.seen.data;
    for (long i = 0, last = 0; i < 3000; i++) {
        long time = strtol(next, &next, 10);

        assert_true(*next == ' ' && time >= last);
        last = time;
    }
    assert_string_equal(next, " ");
}

UNIT_TEST(totals_are_the_same_with_no_needs)
{
    open_rig(0, 0, 0);
    SAMPLE(0, .time_ns = 1);
    SAMPLE(0, .time_ns = 2, .cpu = 1);
    RECORD(LOST, .as.lost.count = 7);
    RECORD(THROTTLE, .time_ns = 3);
    expect_at_flush("");

    const struct perfrig_sample_totals *totals = record_queue_totals(rig.queue);
    assert_true(totals->count == 2 && totals->lost == 7 && totals->throttled == 1);
    assert_int_equal(totals->event_count, 1);
    assert_string_equal(totals->events[0]->name, "leader");
    assert_int_equal(totals->events[0]->period, 2000);
}

UNIT_TEST(a_loss_takes_the_deltas_of_its_own_cpu_only)
{
    open_rig(PERFRIG_NEED_SAMPLES, 0, 0);
    SAMPLE(10, .time_ns = 1);
    SAMPLE(100, .time_ns = 2, .cpu = 1);
    RECORD(LOST, .time_ns = 3, .cpu = 0, .as.lost = {DUMMY_ID, 1});
    SAMPLE(30, .time_ns = 4);
    SAMPLE(150, .time_ns = 5, .cpu = 1);
    SAMPLE(33, .time_ns = 6);
    expect("1+10 2+100 4 5+50 6+3 ");
}

UNIT_TEST(a_gap_takes_the_next_deltas_but_not_those_still_held)
{
    open_rig(ORDERED, 0, 0);
    SAMPLE(10, .time_ns = 1);
    record_queue_mark_gap(rig.queue);
    SAMPLE(30, .time_ns = 2);
    SAMPLE(100, .time_ns = 3, .cpu = 1);
    SAMPLE(35, .time_ns = 4);
    expect_at_flush("1+10 2 3 4+5 ");
}

UNIT_TEST(inherited_counters_run_apart_in_each_thread)
{
    open_rig(PERFRIG_NEED_SAMPLES, PERFRIG_ATTR_INHERIT, 0);
    SAMPLE(10, .time_ns = 1, .tid = 7);
    SAMPLE(4, .time_ns = 2, .tid = 8);
    SAMPLE(15, .time_ns = 3, .tid = 7);
    RECORD(FORK, .time_ns = 4, .as.task.tid = 8);
    SAMPLE(6, .time_ns = 5, .tid = 8);
    SAMPLE(2, .time_ns = 6, .tid = 7);
    expect("1+10 2+4 3+5 5+6 6 ");
}

UNIT_TEST(events_may_gain_ids)
{
    open_rig(PERFRIG_NEED_SAMPLES, 0, 0);
    assert_fails(try_sample((struct perfrig_sample){.cpu = 2}, 0), PERFRIG_BAD_INPUT, "no id");
    rig.events[0].id_count = rig.events[1].id_count = 3;
    SAMPLE(9, .time_ns = 1, .cpu = 2);
    expect("1+9 ");
}

UNIT_TEST(a_sample_waits_for_its_deferred_callchain)
{
    static const uint64_t kernel[] = {61, CALLCHAIN_MARKER_DEFERRED, 777}, user[] = {71, 72};

    open_rig(PERFRIG_NEED_SAMPLES, PERFRIG_ATTR_DEFER_CALLCHAIN, 0);
    SAMPLE(0, .time_ns = 1, .tid = 7, .callchain = kernel, .callchain_length = 3);
    SAMPLE(0, .time_ns = 2, .tid = 9);
    SAMPLE(0, .time_ns = 3, .tid = 8, .callchain = kernel, .callchain_length = 3);
    record_queue_end_round(rig.queue);
    record_queue_end_round(rig.queue);
    expect("");
    RECORD(CALLCHAIN_DEFERRED, .time_ns = 4, .tid = 7, .as.deferred = {777, user, 2});
    expect("1/61/-512/71/72 2 ");
    expect_at_flush("3/61 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_round_releases_what_is_older_than_the_round_before),
        cmocka_unit_test(nothing_is_held_unless_order_is_needed),
        cmocka_unit_test(past_the_limit_the_oldest_go_out_and_disorder_is_told),
        cmocka_unit_test(random_arrivals_come_out_sorted),
        cmocka_unit_test(totals_are_the_same_with_no_needs),
        cmocka_unit_test(a_loss_takes_the_deltas_of_its_own_cpu_only),
        cmocka_unit_test(a_gap_takes_the_next_deltas_but_not_those_still_held),
        cmocka_unit_test(inherited_counters_run_apart_in_each_thread),
        cmocka_unit_test(events_may_gain_ids),
        cmocka_unit_test(a_sample_waits_for_its_deferred_callchain),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    close_rig();
    return failures;
}
