/* Readings written from the kernel's ABI, and sent through a pipe in place of a counter. */
#include "../unit.h"

#include <fcntl.h>

#include "lib/clock.h"
#include "measure/counters/counters.h"

#define FORMAT (PERFRIG_READ_TIME_ENABLED | PERFRIG_READ_TIME_RUNNING | PERFRIG_READ_ID)
#define WORDS(...) (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8

static struct plan_event event = {.resolution.event.scale = 1};
static struct perfrig_source source = {.weight = 1};
static struct plan_member members[2];
static struct plan_group group;
static struct perf_value values[2];
static struct counter_totals totals[2];
static struct open_group opened, clock_group, *groups[] = {&opened};
static struct counters counters = {.groups = {groups, 1, 1}};
static int fds[2], kernel_end;

static void set_up(enum plan_reach reach, bool uses_counters)
{
    group = (struct plan_group){
        .members = {members, 2, 2}, .reach = reach, .uses_counters = uses_counters};
    opened = (struct open_group){.group = &group, .fds = fds, .values = values, .totals = totals};
    opened.read_at_ns = clock_now_ns();
    for (size_t i = 0; i < 2; i++) {
        members[i] = (struct plan_member){.event = &event, .source = &source};
        members[i].attr.read_format = FORMAT | (i ? 0 : PERFRIG_READ_GROUP);
        totals[i] = (struct counter_totals){.event = &event, .source = &source};
    }
}

static void kernel_gives(const uint64_t *words, size_t count)
{
    assert_int_equal(write(kernel_end, words, count * 8), count * 8);
}

/* The second member counts twice what the leader does. */
static void read_group(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns)
{
    kernel_gives(WORDS(2, enabled_ns, running_ns, raw, 11, 2 * raw, 12));
    assert_ok(counters_read(&counters));
}

static void assert_holds(uint64_t value, uint64_t enabled_ns, uint64_t running_ns)
{
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(totals[i].open.value, (i + 1) * value);
        assert_int_equal(totals[i].open.enabled_ns, enabled_ns);
        assert_int_equal(totals[i].open.running_ns, running_ns);
    }
}

UNIT_TEST(a_reading_is_taken_apart_in_every_format_and_never_past_its_end)
{
    const uint64_t lost = FORMAT | PERFRIG_READ_LOST;
    struct perf_value got[3] = {0};
    struct perf_reading reading = perf_parse(WORDS(5, 9, 8, 11, 3), lost, got, 1);

    assert_true(reading.count == 1 && reading.enabled_ns == 9 && reading.running_ns == 8);
    assert_true(got[0].raw == 5 && got[0].id == 11 && got[0].lost == 3);
    assert_int_equal(perf_parse(WORDS(5, 9, 8, 11), lost, got, 1).count, 0);
    assert_int_equal(perf_parse(WORDS(5, 9, 8, 11), FORMAT, got, 1).count, 1);

    reading = perf_parse(WORDS(3, 9, 8, 5, 11, 1, 6, 12, 2, 7), lost | PERFRIG_READ_GROUP, got, 3);
    assert_true(reading.count == 2 && got[1].raw == 6 && got[1].id == 12 && got[1].lost == 2);
    reading = perf_parse(WORDS(2, 9, 8, 5, 11, 6, 12), FORMAT | PERFRIG_READ_GROUP, got, 1);
    assert_true(reading.count == 1 && !got[0].lost);
}

UNIT_TEST(a_wait_for_counters_is_counted_once_and_only_for_hardware)
{
    set_up(REACH_TASK, true);
    read_group(10, 1000, 400);
    read_group(25, 1500, 800);
    assert_holds(25, 1500, 800);
    read_group(26, 1501, 801);
    read_group(26, 1502, 801);
    assert_holds(26, 1502, 801);

    set_up(REACH_TASK_ON_CPUS, false);
    read_group(10, 1000, 400);
    assert_holds(10, 400, 400);
}

UNIT_TEST(time_on_other_cpus_is_no_wait_and_nor_is_a_thousandth)
{
    set_up(REACH_TASK_ON_CPUS, true);
    opened.clock = &clock_group;
    clock_group.reading.running_ns = 100099;
    read_group(10, 900000, 100000);
    assert_holds(10, 100000, 100000);
    clock_group.reading.running_ns = 200100;
    read_group(20, 990000, 200000);
    assert_holds(20, 200100, 200000);
    clock_group.reading.running_ns = 299000;
    read_group(30, 999000, 300000);
    assert_holds(30, 300100, 300000);
}

UNIT_TEST(a_reading_that_misses_an_ending_task_is_passed_over)
{
    set_up(REACH_TASK, true);
    read_group(10, 500, 500);
    read_group(4, 200, 200);
    assert_holds(10, 500, 500);
    read_group(12, 600, 600);
    assert_holds(12, 600, 600);
}

UNIT_TEST(a_cgroups_time_cannot_far_exceed_the_time_that_has_passed)
{
    const uint64_t hour_ns = 3600 * NS_PER_S;

    set_up(REACH_CGROUP, true);
    opened.read_at_ns -= hour_ns;
    read_group(10, 2 * hour_ns, 2 * hour_ns);
    assert_holds(10, 2 * hour_ns, 2 * hour_ns);
    read_group(20, 4 * hour_ns, 4 * hour_ns);
    assert_true(totals[1].open.running_ns < 3 * hour_ns && !totals[1].failure);
    read_group(30, 4 * hour_ns + 9, 4 * hour_ns + 5);
    assert_true(totals[0].failure && totals[1].failure);

    set_up(REACH_TASK, true);
    read_group(20, 4 * hour_ns, 4 * hour_ns);
    assert_holds(20, 4 * hour_ns, 4 * hour_ns);
}

UNIT_TEST(a_group_that_was_broken_up_is_read_member_by_member)
{
    set_up(REACH_CPUS, true);
    kernel_gives(WORDS(1, 500, 500, 10, 11));
    kernel_gives(WORDS(20, 500, 500, 12));
    assert_ok(counters_read(&counters));
    assert_holds(10, 500, 500);
}

UNIT_TEST(a_failed_read_is_an_error_and_an_empty_one_is_no_zero)
{
    set_up(REACH_TASK, true);
    event.name = "cycles";
    assert_fails(counters_read(&counters), PERFRIG_SYSTEM_ERROR, "cannot read cycles");
    close(kernel_end);
    assert_ok(counters_read(&counters));
    assert_true(totals[0].failure && totals[1].failure);
}

static int open_pipe(void **state)
{
    int ends[2];
    int code = pipe2(ends, O_DIRECT | O_NONBLOCK);

    (void)state;
    fds[0] = fds[1] = ends[0];
    kernel_end = ends[1];
    return code;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reading_is_taken_apart_in_every_format_and_never_past_its_end),
        cmocka_unit_test(a_wait_for_counters_is_counted_once_and_only_for_hardware),
        cmocka_unit_test(time_on_other_cpus_is_no_wait_and_nor_is_a_thousandth),
        cmocka_unit_test(a_reading_that_misses_an_ending_task_is_passed_over),
        cmocka_unit_test(a_cgroups_time_cannot_far_exceed_the_time_that_has_passed),
        cmocka_unit_test(a_group_that_was_broken_up_is_read_member_by_member),
        cmocka_unit_test(a_failed_read_is_an_error_and_an_empty_one_is_no_zero),
    };

    return cmocka_run_group_tests(tests, open_pipe, NULL);
}
