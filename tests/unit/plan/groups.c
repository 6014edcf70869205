/* Which kernel groups count a job's events, where, and with which attrs. */
#include "planning.h"

#define TIMES_AND_IDS (PERFRIG_READ_TIME_ENABLED | PERFRIG_READ_TIME_RUNNING | PERFRIG_READ_ID)
#define USER_ONLY (PERFRIG_ATTR_EXCLUDE_KERNEL | PERFRIG_ATTR_EXCLUDE_HV)
#define SYSTEM "-s", "run.target=system"

UNIT_TEST(a_group_is_split_by_pmu_and_keeps_its_order)
{
    GROUPS("count task{faults,cycles,tsc,insns}", "{faults,cycles,tsc,insns}");
    GROUPS("count task{cycles}; count task{insns}", "cycles,insns");
    GROUPS("count task{faults,trace}", "{faults,trace}");
    GROUPS("count task{cycles,faults}; count cpus 0,4{reads}", "{cycles,reads,faults}");
    GROUPS("count cpus 0,4{reads}; count cpus 0-7{faults}", "{reads,faults}", SYSTEM);
    GROUPS("count cpus 0-7{cycles}; count cpus 0,4{energy}", "{cycles,energy}", SYSTEM);
    GROUPS("count cpus 0,4{reads}; count cpus 0,4{energy}", "{energy,reads}");
    GROUPS("count task{parts,cycles,faults}; count task{parts}", "{parts,cycles,faults}");
    GROUPS("count task{cycles}", "{own,cycles,simulated}");
}

UNIT_TEST(each_kind_of_core_has_a_group_and_a_clock_serves_them)
{
    GROUPS("count task on 0-3{hybrid,faults}; count task on 4-7{hybrid,faults}; time task on 0-7",
           "{hybrid,faults}");
    GROUPS("count task on 5{hybrid}; time task on 5", "hybrid", "-s", "run.cpus=5");
    GROUPS("count cpus 0-3{hybrid}; count cpus 4-7{hybrid}", "hybrid", SYSTEM);
}

UNIT_TEST(the_target_and_the_scopes_choose_the_reach)
{
    GROUPS("count cgroup on 0-7{cycles}", "cycles", "-s", "run.target=cgroup:/a");
    GROUPS("count task{cycles}", "cycles", "-s", "run.target=pid:9", "-s", "run.per=thread");
    GROUPS("count task{cycles}", "cycles", "-s", "run.per=instance");
    GROUPS("count task on 0-7{faults}", "faults", "-s", "run.per=cpu");
    GROUPS("count task on 0-7{faults}", "faults", "-s", "run.per=core");
    GROUPS("count task on 0-7{faults}", "faults", "-s", "run.per=socket");
    GROUPS("count task on 0-7{cycles}; count task on 0-7{faults}; time task on 0-7",
           "cycles,faults", "-s", "run.per=thread");
    GROUPS("count task{cycles:D}; count task{insns}; time task", "cycles:D,insns");
    GROUPS("count task{faults:D}", "faults:D");
    GROUPS("count cpus 0-7{cycles:D}", "cycles:D", SYSTEM);
    assert_fails(TRY_PLAN("faults", SYSTEM, "-s", "run.per=thread"), PERFRIG_BAD_INPUT, "per");
}

UNIT_TEST(a_sockets_counter_is_read_once_and_a_dies_for_each_die)
{
    GROUPS("count cpus 4{reads}", "reads", "-s", "run.cpus=6");
    GROUPS("count cpus 4{energy}", "energy", "-s", "run.cpus=6-7");
    GROUPS("count cpus 0,2,4,6{dies}", "dies");
    GROUPS("count cpus 2{dies}", "dies", "-s", "run.cpus=2-3");
    assert_fails(TRY_PLAN("dies", "-s", "run.cpus=1"), PERFRIG_UNAVAILABLE, "none of the CPUs");

    struct cpuset cpus;
    bool per_socket;
    PLAN("heat");
    const struct plan_event *heat = plan->events.items[0];
    assert_ok(plan_source_cpus(plan, heat, heat->resolution.sources.items, &cpus, &per_socket));
    assert_true(per_socket && cpuset_count(&cpus) == 2 && cpuset_has(&cpus, 4));
}

UNIT_TEST(cpus_that_are_offline_are_left_out_aloud)
{
    GROUPS("count task on 6-7{faults}", "faults", "-s", "run.cpus=6-7");
    assert_int_equal(notices.texts.count, 0);
    GROUPS("count task on 7{faults}", "faults", "-s", "run.cpus=7-9");
    assert_true(was_told("only 0-7 are online"));
    assert_fails(TRY_PLAN("faults", "-s", "run.cpus=8"), PERFRIG_UNAVAILABLE, "is online");
}

UNIT_TEST(a_backend_gets_the_leader_that_it_asks_for)
{
    GROUPS("count task{slots,faults,retiring}", "{faults,retiring}");
    assert_non_null(plan->groups.items[0]->members.items[0].event->purpose);
    GROUPS("count task{slots,retiring,cycles}", "{retiring,cycles,slots}");
    assert_null(plan->groups.items[0]->members.items[0].event->purpose);
    assert_int_equal(attr_at(0, 1)->flags, PERFRIG_ATTR_INHERIT);
    PLAN("retiring:u");
    assert_int_equal(attr_at(0, 0)->flags & USER_ONLY, USER_ONLY);
    GROUPS("count task{insns}", "stray | insns");
}

UNIT_TEST(only_the_leader_is_switched_and_exec_starts_it_if_nothing_else_must)
{
    const uint64_t waits = PERFRIG_ATTR_DISABLED | PERFRIG_ATTR_INHERIT;

    PLAN("{cycles,insns:De}");
    assert_int_equal(attr_at(0, 0)->flags, waits | PERFRIG_ATTR_ENABLE_ON_EXEC |
                                               PERFRIG_ATTR_PINNED | PERFRIG_ATTR_EXCLUSIVE);
    assert_int_equal(attr_at(0, 1)->flags, PERFRIG_ATTR_INHERIT);
    assert_int_equal(attr_at(0, 1)->read_format, TIMES_AND_IDS | PERFRIG_READ_GROUP);
    assert_int_equal(attr_at(0, 1)->config, 2);
    PLAN("cycles", "-s", "run.delay=1s");
    assert_int_equal(attr_at(0, 0)->flags, waits);
    PLAN("cycles", "-s", "run.target=pid:9", "-s", "run.per=thread");
    assert_int_equal(attr_at(0, 0)->flags, waits);
    PLAN("reads");
    assert_int_equal(attr_at(0, 0)->flags, PERFRIG_ATTR_DISABLED);
    PLAN("cycles/freq=10/");
    assert_false(attr_at(0, 0)->sample_period || (attr_at(0, 0)->flags & PERFRIG_ATTR_FREQ));
}

UNIT_TEST(an_ending_thread_reports_each_member_by_itself)
{
    PLAN("{cycles,insns}", "-s", "run.per=thread");
    assert_int_equal(attr_at(0, 0)->read_format, TIMES_AND_IDS | PERFRIG_READ_GROUP);
    assert_int_equal(attr_at(0, 1)->read_format, TIMES_AND_IDS);
    assert_int_equal(attr_at(0, 1)->flags, PERFRIG_ATTR_INHERIT | PERFRIG_ATTR_INHERIT_STAT);
    assert_false(attr_at(1, 0)->flags & PERFRIG_ATTR_INHERIT_STAT);
}

UNIT_TEST(a_mode_that_is_named_excludes_the_others_of_its_set)
{
    static const struct {
        const char *events;
        uint64_t flags;
    } cases[] = {
        {"{insns,cycles:u}", USER_ONLY},
        {"{insns,cycles:k}", PERFRIG_ATTR_EXCLUDE_USER | PERFRIG_ATTR_EXCLUDE_HV},
        {"{insns,cycles:ukI}", PERFRIG_ATTR_EXCLUDE_HV | PERFRIG_ATTR_EXCLUDE_IDLE},
        {"{insns,cycles:G}", PERFRIG_ATTR_EXCLUDE_HOST},
        {"{insns,cycles:H}", PERFRIG_ATTR_EXCLUDE_GUEST},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        PLAN(cases[i].events);
        assert_int_equal(attr_at(0, 1)->flags, cases[i].flags | PERFRIG_ATTR_INHERIT);
        assert_int_equal(notices.texts.count, 0);
    }
}

UNIT_TEST(an_event_is_never_named_for_a_mode_that_it_ignores)
{
    GROUPS("count task{cycles:u,tsc}", "{cycles,tsc}:u");
    assert_true(was_told("tsc counts in all modes"));
    assert_int_equal(attr_at(0, 1)->flags, PERFRIG_ATTR_INHERIT);
    GROUPS("count task{clock}", "clock:u");
    assert_true(was_told("clock counts in all modes"));
    GROUPS("count task{clock:I}", "clock:I");
    GROUPS("count task{faults}", "tsc:u | faults");
    assert_fails(TRY_PLAN("tsc:u"), PERFRIG_BAD_INPUT, "one mode from another");
    assert_fails(TRY_PLAN("switches:u"), PERFRIG_UNAVAILABLE, "only in kernel mode");
}

UNIT_TEST(what_cannot_follow_the_target_is_marked_or_refused)
{
    PLAN("cycles,reads,energy,heat,own,simulated");
    VEC_FOREACH (event, &plan->events) {
        assert_int_equal((*event)->is_machine_wide, (*event)->index >= 1 && (*event)->index <= 3);
        assert_int_equal((*event)->covers_host, (*event)->is_machine_wide);
    }
    PLAN("reads,heat", SYSTEM);
    assert_false(plan->events.items[0]->covers_host || plan->events.items[1]->is_machine_wide);
    assert_fails(TRY_PLAN("own", SYSTEM), PERFRIG_UNAVAILABLE, "counts for a process");
    assert_fails(TRY_PLAN("simulated", SYSTEM), PERFRIG_BAD_INPUT, "`target`");
    assert_fails(TRY_PLAN("simulated", "-s", "run.per=cpu"), PERFRIG_BAD_INPUT, "`per`");
}

UNIT_TEST(the_first_rank_of_a_host_counts_what_covers_it)
{
    setenv("PMI_SIZE", "4", 1);
    setenv("PMI_RANK", "2", 1);
    setenv("MPI_LOCALRANKID", "0", 1);
    GROUPS("count task{cycles}; count cpus 0,4{reads}", "cycles,reads");
    setenv("MPI_LOCALRANKID", "1", 1);
    GROUPS("count task{cycles}", "cycles,reads");
    assert_true(plan->events.items[1]->is_left_to_another);
    GROUPS("", "cycles", SYSTEM);
    GROUPS("count cpus 1{cycles}; count cpus 1{insns}", "cycles,insns", SYSTEM, "-s", "run.cpus=1");
    unsetenv("PMI_RANK");
}

UNIT_TEST(a_name_that_nobody_knows_gets_the_nearest)
{
    assert_fails(TRY_PLAN("cycels"), PERFRIG_BAD_INPUT, "did you mean cycles?");
    assert_fails(TRY_PLAN("nosuch/a/"), PERFRIG_UNAVAILABLE, "no backend or PMU is named nosuch");
    assert_fails(TRY_PLAN("cycles/period=1,a=2/"), PERFRIG_UNAVAILABLE, "is named cycles");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_is_split_by_pmu_and_keeps_its_order),
        cmocka_unit_test(each_kind_of_core_has_a_group_and_a_clock_serves_them),
        cmocka_unit_test(the_target_and_the_scopes_choose_the_reach),
        cmocka_unit_test(a_sockets_counter_is_read_once_and_a_dies_for_each_die),
        cmocka_unit_test(cpus_that_are_offline_are_left_out_aloud),
        cmocka_unit_test(a_backend_gets_the_leader_that_it_asks_for),
        cmocka_unit_test(only_the_leader_is_switched_and_exec_starts_it_if_nothing_else_must),
        cmocka_unit_test(an_ending_thread_reports_each_member_by_itself),
        cmocka_unit_test(a_mode_that_is_named_excludes_the_others_of_its_set),
        cmocka_unit_test(an_event_is_never_named_for_a_mode_that_it_ignores),
        cmocka_unit_test(what_cannot_follow_the_target_is_marked_or_refused),
        cmocka_unit_test(the_first_rank_of_a_host_counts_what_covers_it),
        cmocka_unit_test(a_name_that_nobody_knows_gets_the_nearest),
    };

    return cmocka_run_group_tests(tests, make_machine, remove_machine);
}
