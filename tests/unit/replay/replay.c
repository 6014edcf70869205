/* The one entry of replay, on pipes written from the ABI and on what 1.0.0 stored. */
#include "replay/replay.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>

#include "../unit.h"
#include "lib/buffer.h"

#define STORED "tests/fixtures/released/1.0.0/results.json"
#define SAMPLE_SIZE 24
#define MOST_SAMPLES 2000

static struct {
    struct notices notices;
    struct replay *replay;
    int files[2];
    char paths[2][32];
    const char *names[2];
    size_t file_count;
    uint64_t times[MOST_SAMPLES];
    size_t time_count;
    size_t wanted;
} rig;

static int reset(void **state __attribute__((unused)))
{
    replay_close(rig.replay);
    notices_free(&rig.notices);
    while (rig.file_count)
        close(rig.files[--rig.file_count]);
    rig.notices = (struct notices)NOTICES_INIT;
    rig.replay = NULL;
    rig.time_count = 0;
    rig.wanted = SIZE_MAX;
    return 0;
}

static void put_record(struct buffer *bytes, uint32_t type, const void *body, size_t size)
{
    struct perf_event_header header = {type, 0, (uint16_t)(sizeof(header) + size)};

    buffer_append(bytes, &header, sizeof(header));
    buffer_append(bytes, body, size);
}

/* One event, with the id 1. */
static void start_pipe(struct buffer *bytes, uint64_t period)
{
    struct {
        struct perf_event_attr attr;
        uint64_t id;
    } body = {{.type = 99,
               .size = sizeof(body.attr),
               .sample_period = period,
               .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD},
              1};

    buffer_append(bytes, (uint64_t[]){UINT64_C(0x32454c4946524550), 16}, 16);
    put_record(bytes, 64, &body, sizeof(body));
}

static void put_sample(struct buffer *bytes, uint64_t time_ns)
{
    put_record(bytes, PERF_RECORD_SAMPLE, (uint64_t[]){time_ns, 10}, 16);
}

static void add_file(const struct buffer *bytes, size_t size)
{
    size_t index = rig.file_count++;

    rig.files[index] = memfd_create("recording", MFD_CLOEXEC);
    assert_int_equal(write(rig.files[index], bytes->data, size), size);
    snprintf(rig.paths[index], sizeof(rig.paths[index]), "/dev/fd/%d", rig.files[index]);
    rig.names[index] = rig.paths[index];
}

static void add_recording(size_t sample_count)
{
    LOCAL_BUFFER(bytes);

    start_pipe(&bytes, 10);
    while (sample_count)
        put_sample(&bytes, sample_count--);
    add_file(&bytes, bytes.length);
}

static struct perfrig_error *open_with(enum replay_kind kind, const char **paths, size_t count,
                                       const char **setting)
{
    struct replay_request request = {kind, {paths, count, count}, .notices = &rig.notices};

    if (setting)
        request.job.settings = (string_list){setting, 1, 1};
    return replay_open(&request, &rig.replay);
}

static const struct perfrig_results *run(void)
{
    assert_ok(replay_run(rig.replay));
    return replay_results(rig.replay);
}

static bool note_times(void *context __attribute__((unused)), const struct record_batch *batch)
{
    for (size_t i = 0; i < batch->sample_count; i++)
        rig.times[rig.time_count++] = batch->samples[i]->time_ns;
    return rig.time_count < rig.wanted;
}

static struct perfrig_error *walk(void)
{
    TRY(open_with(REPLAY_WALK, rig.names, 1, NULL));
    return replay_walk(rig.replay, PERFRIG_NEED_SAMPLES | PERFRIG_NEED_TIME_ORDER, note_times,
                       NULL);
}

UNIT_TEST(a_walk_is_in_time_order)
{
    add_recording(MOST_SAMPLES);
    assert_ok(walk());
    assert_int_equal(rig.time_count, MOST_SAMPLES);
    for (size_t i = 0; i < MOST_SAMPLES; i++)
        assert_int_equal(rig.times[i], i + 1);
}

UNIT_TEST(a_walk_ends_when_the_caller_has_had_enough)
{
    add_recording(MOST_SAMPLES);
    rig.wanted = 1;
    assert_ok(walk());
    assert_in_range(rig.time_count, 1, BATCH_LIMIT);
}

UNIT_TEST(a_recording_cut_anywhere_gives_its_whole_samples)
{
    LOCAL_BUFFER(bytes);

    start_pipe(&bytes, 10);

    size_t start = bytes.length;
    for (uint64_t time_ns = 1; time_ns <= 4; time_ns++)
        put_sample(&bytes, time_ns);
    for (size_t size = 1; size <= bytes.length; size++, reset(NULL)) {
        add_file(&bytes, size);
        if (size >= start && (size - start) % SAMPLE_SIZE == 0)
            assert_ok(walk());
        else
            assert_fails(walk(), PERFRIG_BAD_INPUT, size < 8 ? "not a perf.data" : "byte offset");
        assert_int_equal(rig.time_count, size < start ? 0 : (size - start) / SAMPLE_SIZE);
    }
}

UNIT_TEST(a_recording_is_one_workload_of_one_run)
{
    add_recording(7);
    assert_ok(open_with(REPLAY_REPORT, rig.names, 1, NULL));

    const struct perfrig_results *results = run();
    assert_true(results->complete && results->workload_count == 1);
    assert_string_equal(results->workloads[0]->label, "main");
    assert_int_equal(results->workloads[0]->runs[0]->samples->events[0]->period, 70);
}

UNIT_TEST(two_recordings_are_a_workload_each)
{
    add_recording(7);
    add_recording(9);
    assert_ok(open_with(REPLAY_REPORT, rig.names, 2, NULL));

    const struct perfrig_results *results = run();
    assert_int_equal(results->workload_count, 2);
    for (size_t i = 0; i < 2; i++) {
        assert_string_equal(results->workloads[i]->label, rig.names[i]);
        assert_int_equal(results->workloads[i]->runs[0]->samples->count, 7 + 2 * i);
    }
}

UNIT_TEST(damage_goes_to_the_notices_and_the_results_stand)
{
    LOCAL_BUFFER(bytes);

    start_pipe(&bytes, 10);
    put_sample(&bytes, 1);
    put_sample(&bytes, 2);
    add_file(&bytes, bytes.length - 1);
    assert_ok(open_with(REPLAY_REPORT, rig.names, 1, NULL));

    const struct perfrig_results *results = run();
    assert_false(results->complete);
    assert_int_equal(results->workloads[0]->runs[0]->samples->count, 1);
    assert_int_equal(notices_status(&rig.notices), PERFRIG_BAD_INPUT);
}

UNIT_TEST(a_stop_interrupts_the_run)
{
    volatile sig_atomic_t stop = 0;
    struct replay_request request = {
        REPLAY_REPORT, {rig.names, 1, 1}, .notices = &rig.notices, .stop = &stop};

    add_recording(50000);
    assert_ok(replay_open(&request, &rig.replay));
    stop = 1;

    const struct perfrig_results *results = run();
    const struct perfrig_run *only = results->workloads[0]->runs[0];
    assert_true(!results->complete && only->flags & PERFRIG_RUN_INTERRUPTED);
    assert_in_range(only->samples->count, 0, 49999);
    assert_int_equal(notices_status(&rig.notices), PERFRIG_OK);
}

static void add_counts(void)
{
    LOCAL_BUFFER(bytes);

    start_pipe(&bytes, 0);
    put_record(&bytes, 76, (uint64_t[]){1, 0, 300, 1000, 250}, 40);
    put_record(&bytes, 77, (uint64_t[]){1, 5000}, 16);
    add_file(&bytes, bytes.length);
}

UNIT_TEST(counts_are_scaled)
{
    add_counts();
    assert_ok(open_with(REPLAY_REPORT, rig.names, 1, NULL));

    const struct perfrig_run *only = run()->workloads[0]->runs[0];
    assert_true(!only->samples && only->wall_ns == 5000 && only->count_count == 1);
    assert_int_equal(only->counts[0]->integer, 1200);
    assert_int_equal(only->counts[0]->status, PERFRIG_SCALED);
}

UNIT_TEST(stored_results_take_new_checks)
{
    assert_ok(open_with(REPLAY_REPORT, (const char *[]){STORED}, 1,
                        (const char *[]){"check.none.assert=page-faults < 1"}));
    assert_int_equal(run()->workload_count, 4);
    assert_int_equal(notices_status(&rig.notices), PERFRIG_CHECK_FAILED);
}

UNIT_TEST(results_compared_with_themselves_have_a_ratio_of_one)
{
    assert_ok(open_with(REPLAY_COMPARE, (const char *[]){STORED, STORED}, 2, NULL));

    const struct perfrig_results *results = run();
    size_t compared = 0;
    for (size_t i = 0; i < results->check_count; i++) {
        if (!results->checks[i]->measure)
            continue;
        assert_string_equal(results->checks[i]->baseline, STORED);
        assert_float_equal(results->checks[i]->ratio, 1, 1e-9);
        compared++;
    }
    assert_int_equal(compared, 4);
}

UNIT_TEST(a_merge_names_what_it_cannot_use_and_goes_on)
{
    assert_ok(open_with(REPLAY_MERGE, (const char *[]){STORED, "absent.json"}, 2, NULL));

    const struct perfrig_results *results = run();
    assert_true(!results->complete && results->workloads[0]->merged_count == 4);
    assert_int_equal(notices_status(&rig.notices), PERFRIG_BAD_INPUT);
}

UNIT_TEST(input_of_the_wrong_kind_is_refused)
{
    assert_fails(open_with(REPLAY_WALK, (const char *[]){STORED}, 1, NULL), PERFRIG_BAD_INPUT,
                 "not a perf.data");
    assert_fails(open_with(REPLAY_REPORT, (const char *[]){"absent"}, 1, NULL), PERFRIG_BAD_INPUT,
                 "cannot read absent");
    assert_null(rig.replay);
    add_counts();
    assert_fails(walk(), PERFRIG_BAD_INPUT, "no samples");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_walk_is_in_time_order),
        CASE(a_walk_ends_when_the_caller_has_had_enough),
        CASE(a_recording_cut_anywhere_gives_its_whole_samples),
        CASE(a_recording_is_one_workload_of_one_run),
        CASE(two_recordings_are_a_workload_each),
        CASE(damage_goes_to_the_notices_and_the_results_stand),
        CASE(a_stop_interrupts_the_run),
        CASE(counts_are_scaled),
        CASE(stored_results_take_new_checks),
        CASE(results_compared_with_themselves_have_a_ratio_of_one),
        CASE(a_merge_names_what_it_cannot_use_and_goes_on),
        CASE(input_of_the_wrong_kind_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
