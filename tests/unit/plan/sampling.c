/* What a sampling policy and the sinks' needs make of a group. */
#include "planning.h"

#define SAMPLING(setting) "-s", ("sampling." setting)
#define PERIOD SAMPLING("period=1000000")
#define ONLY_IP PERIOD, SAMPLING("fields=ip")
#define FIELDS(...) (PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_IP | (__VA_ARGS__))
#define KIB UINT64_C(1024)

static unsigned precise_at(size_t member)
{
    return (attr_at(0, member)->flags & PERFRIG_ATTR_PRECISE_MASK) >> PERFRIG_ATTR_PRECISE_SHIFT;
}

UNIT_TEST(the_leader_samples_and_reads_the_rest_unless_each_samples)
{
    GROUPS("both task on 0-7{cycles*,tsc}; time task on 0-7", "{cycles,tsc}", ONLY_IP);
    assert_int_equal(attr_at(0, 0)->sample_type, FIELDS(PERFRIG_FIELD_READ | PERFRIG_FIELD_TID));
    assert_int_equal(attr_at(0, 1)->sample_type, attr_at(0, 0)->sample_type);
    assert_int_equal(attr_at(0, 1)->flags, PERFRIG_ATTR_INHERIT | PERFRIG_ATTR_USE_CLOCKID);
    assert_true(attr_at(0, 0)->read_format & PERFRIG_READ_GROUP);

    PLAN("{cycles,insns}", ONLY_IP, SAMPLING("by=each"));
    assert_int_equal(attr_at(0, 1)->sample_type, FIELDS(0));
    assert_int_equal(attr_at(0, 1)->sample_period, 1000000);
    assert_true(attr_at(0, 1)->flags & PERFRIG_ATTR_SAMPLE_ID_ALL);

    PLAN("faults", ONLY_IP);
    assert_int_equal(attr_at(0, 0)->read_format, PERFRIG_READ_TIME_ENABLED |
                                                     PERFRIG_READ_TIME_RUNNING | PERFRIG_READ_ID |
                                                     PERFRIG_READ_LOST);
    assert_int_equal(attr_at(0, 0)->flags,
                     PERFRIG_ATTR_DISABLED | PERFRIG_ATTR_INHERIT | PERFRIG_ATTR_ENABLE_ON_EXEC |
                         PERFRIG_ATTR_USE_CLOCKID | PERFRIG_ATTR_SAMPLE_ID_ALL);
}

UNIT_TEST(a_leader_that_was_added_can_write_to_the_ring)
{
    const uint64_t writes = PERFRIG_ATTR_SAMPLE_ID_ALL | PERFRIG_ATTR_WRITE_BACKWARD;

    GROUPS("both task on 0-7{slots,retiring*}; time task on 0-7", "retiring", ONLY_IP,
           SAMPLING("mode=overwrite"));
    assert_int_equal(attr_at(0, 0)->flags & writes, writes);
    assert_int_equal(attr_at(0, 1)->sample_type, FIELDS(PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME));
}

UNIT_TEST(a_copy_counts_where_the_sampling_group_would_miss_something)
{
    GROUPS("both task on 0-7{faults*}", "faults", SAMPLING("period=1"));
    GROUPS("both cpus 0-7{faults*}", "faults", PERIOD, "-s", "run.target=system");
    GROUPS("both task on 0-7{clock*}", "clock", SAMPLING("frequency=2000"));
    GROUPS("both task on 0-7{clock*}", "clock", SAMPLING("period=500000"));
    GROUPS("sample task on 0-7{clock*}; count task{clock}", "clock", SAMPLING("frequency=2001"));
    GROUPS("sample task on 0-7{clock*,cycles}; count task{clock,cycles}", "{clock,cycles}",
           SAMPLING("period=400000"));
    GROUPS("sample cpus 0-7{clock*}; count cpus 0-7{clock}", "clock", PERIOD, "-s",
           "run.target=system");
    GROUPS("sample task on 0-7{trace*,faults*}; count task{trace,faults}", "{trace,faults}", PERIOD,
           SAMPLING("by=each"));
    GROUPS("sample task on 0-7{faults*}; count task on 0-7{faults}", "faults", PERIOD, "-s",
           "run.per=thread");
    assert_false(attr_at(0, 0)->flags & PERFRIG_ATTR_INHERIT_STAT);
    assert_true(attr_at(1, 0)->flags & PERFRIG_ATTR_INHERIT_STAT);
    GROUPS("sample task on 0-7{cycles*}; count task{cycles}", "cycles", SAMPLING("max_rate=100"));
    assert_int_equal(attr_at(0, 0)->wakeup_events, 6);
    assert_int_equal(attr_at(1, 0)->sample_type, 0);
    assert_int_equal(plan->groups.items[0]->throttling, THROTTLED_IN_BURSTS);
    assert_int_equal(plan->groups.items[1]->throttling, THROTTLED_NEVER);
}

UNIT_TEST(an_events_own_rate_wins_and_only_a_frequency_records_the_period)
{
    PLAN("cycles/period=7/", SAMPLING("frequency=99"), SAMPLING("fields=ip,period"));
    assert_int_equal(attr_at(0, 0)->sample_period, 7);
    assert_int_equal(attr_at(0, 0)->sample_type, FIELDS(0));
    assert_false(attr_at(0, 0)->flags & PERFRIG_ATTR_FREQ);
    PLAN("cycles/freq=7/", ONLY_IP);
    assert_int_equal(attr_at(0, 0)->sample_type, FIELDS(PERFRIG_FIELD_PERIOD));
    assert_true(attr_at(0, 0)->flags & PERFRIG_ATTR_FREQ);
    assert_true(attr_at(0, 0)->flags & PERFRIG_ATTR_INHERIT);
}

UNIT_TEST(stacks_and_branches_get_their_fields)
{
    const uint64_t no_chains =
        PERFRIG_ATTR_EXCLUDE_CALLCHAIN_USER | PERFRIG_ATTR_EXCLUDE_CALLCHAIN_KERNEL;

    PLAN("cycles", ONLY_IP, SAMPLING("callchain=fp"));
    assert_int_equal(attr_at(0, 0)->sample_type, FIELDS(PERFRIG_FIELD_CALLCHAIN));
    assert_false(attr_at(0, 0)->flags & no_chains);
    PLAN("cycles:u", ONLY_IP, SAMPLING("callchain=dwarf"), SAMPLING("stack=1001B"));
    assert_int_equal(attr_at(0, 0)->flags & (no_chains | PERFRIG_ATTR_INHERIT),
                     no_chains | PERFRIG_ATTR_INHERIT);
    assert_int_equal(attr_at(0, 0)->sample_stack_user, 1008);
    assert_int_equal(attr_at(0, 0)->sample_regs_user, 0xff0fff);
    assert_int_equal(attr_at(0, 0)->sample_regs_intr, 0);
    PLAN("cycles", ONLY_IP, SAMPLING("callchain=lbr"));
    assert_true(attr_at(0, 0)->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
    PLAN("cycles:u", ONLY_IP, SAMPLING("branches=any_call"));
    assert_int_equal(attr_at(0, 0)->branch_sample_type, PERF_SAMPLE_BRANCH_ANY_CALL);
    assert_int_equal(attr_at(0, 0)->sample_type, FIELDS(PERFRIG_FIELD_BRANCH_STACK));
    assert_false(attr_at(0, 0)->flags & no_chains);
}

UNIT_TEST(the_sinks_needs_add_fields_and_the_side_band)
{
    const uint64_t reports = PERFRIG_ATTR_MMAP2 | PERFRIG_ATTR_COMM | PERFRIG_ATTR_TASK |
                             PERFRIG_ATTR_BUILD_ID | PERFRIG_ATTR_ENABLE_ON_EXEC;

    needs = PERFRIG_NEED_TIME_ORDER;
    GROUPS("both cpus 0-7{faults*}", "faults", ONLY_IP, "-s", "run.target=system");
    assert_int_equal(attr_at(0, 0)->sample_type, FIELDS(PERFRIG_FIELD_TIME | PERFRIG_FIELD_CPU));

    needs = PERFRIG_NEED_SYMBOLS;
    GROUPS("count task{faults}", "faults");
    GROUPS("both task on 1{faults*}; count task on 1{clock}; names task on 0-7", "faults:S,clock",
           "-s", "run.cpus=1", "-s", "run.delay=1s");
    assert_false(attr_at(0, 0)->flags & PERFRIG_ATTR_ENABLE_ON_EXEC);
    assert_int_equal(attr_at(2, 0)->flags & reports, reports);
    assert_true(attr_at(2, 0)->read_format & PERFRIG_READ_ID);
    PLAN("faults", PERIOD, SAMPLING("fields=addr"), SAMPLING("callchain=dwarf"));
    assert_true(attr_at(0, 0)->sample_type & PERFRIG_FIELD_IP);
    assert_true(attr_at(0, 0)->sample_type & PERFRIG_FIELD_ADDR);
    assert_false(attr_at(1, 0)->flags & PERFRIG_ATTR_MMAP_DATA);

    needs = PERFRIG_NEED_RECORDS | PERFRIG_NEED_RAW;
    PLAN("faults", SAMPLING("callchain=dwarf"));
    assert_true(attr_at(1, 0)->flags & PERFRIG_ATTR_MMAP_DATA);
    PLAN("faults", SAMPLING("callchain=fp"));
    assert_false(attr_at(1, 0)->flags & PERFRIG_ATTR_MMAP_DATA);
    assert_int_equal(plan->interval_ns, 0);

    needs = PERFRIG_NEED_SNAPSHOTS;
    PLAN("faults", PERIOD);
    assert_true(plan->groups.items[0]->is_backward && plan->interval_ns == 1000000000);
    PLAN("faults", "-s", "run.interval=5ms");
    assert_int_equal(plan->interval_ns, 5000000);
    needs = 0;
}

UNIT_TEST(rings_are_large_only_where_nothing_bounds_the_flow)
{
#define RING(kib, ...)                                                                             \
    do {                                                                                           \
        PLAN("cycles", __VA_ARGS__);                                                               \
        assert_int_equal(plan->groups.items[0]->ring_bytes, (kib)*KIB);                            \
    } while (0)

    RING(512, SAMPLING("frequency=99"));
    RING(1024, SAMPLING("callchain=dwarf"));
    RING(1024, PERIOD);
    RING(4096, PERIOD, "-s", "run.cpus=0");
    RING(512, PERIOD, SAMPLING("mode=overwrite"));
    RING(256, PERIOD, SAMPLING("buffer=129K"));
}

UNIT_TEST(only_a_sampled_hardware_event_is_precise)
{
    PLAN("{cycles,insns}", SAMPLING("precise=max"));
    assert_true(precise_at(0) == 3 && precise_at(1) == 0);
    PLAN("cycles:p", SAMPLING("precise=max"));
    assert_int_equal(precise_at(0), 1);
    PLAN("clock", SAMPLING("precise=max"));
    assert_int_equal(precise_at(0), 0);
}

UNIT_TEST(the_letter_s_is_no_part_of_what_is_measured)
{
    GROUPS("both task on 0-7{faults*}", "faults:S");
    GROUPS("both task on 0-7{clock:u*}", "clock:uS");
}

UNIT_TEST(what_cannot_be_sampled_is_refused_with_the_reason)
{
    assert_fails(TRY_PLAN("tsc", PERIOD), PERFRIG_BAD_INPUT, "cannot take samples");
    assert_fails(TRY_PLAN("own", PERIOD), PERFRIG_BAD_INPUT, "cannot take samples");
    assert_fails(TRY_PLAN("{cycles,own}", PERIOD), PERFRIG_BAD_INPUT, "cannot carry");
    assert_fails(TRY_PLAN("{cycles,reads}", PERIOD), PERFRIG_UNAVAILABLE, "in one group");
    assert_fails(TRY_PLAN("cycles", SAMPLING("fields=aux")), PERFRIG_BAD_INPUT, "aux");
    assert_fails(TRY_PLAN("cycles", SAMPLING("mode=overwrite"), SAMPLING("max_rate=9")),
                 PERFRIG_BAD_INPUT, "max_rate");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_leader_samples_and_reads_the_rest_unless_each_samples),
        cmocka_unit_test(a_leader_that_was_added_can_write_to_the_ring),
        cmocka_unit_test(a_copy_counts_where_the_sampling_group_would_miss_something),
        cmocka_unit_test(an_events_own_rate_wins_and_only_a_frequency_records_the_period),
        cmocka_unit_test(stacks_and_branches_get_their_fields),
        cmocka_unit_test(the_sinks_needs_add_fields_and_the_side_band),
        cmocka_unit_test(rings_are_large_only_where_nothing_bounds_the_flow),
        cmocka_unit_test(only_a_sampled_hardware_event_is_precise),
        cmocka_unit_test(the_letter_s_is_no_part_of_what_is_measured),
        cmocka_unit_test(what_cannot_be_sampled_is_refused_with_the_reason),
    };

    return cmocka_run_group_tests(tests, make_machine, remove_machine);
}
