/* The plans that follow the kernel's refusals. */
#include "planning.h"

static struct plan_refusal refused(size_t event, const char *cause)
{
    return (struct plan_refusal){.event =
                                     event < plan->events.count ? plan->events.items[event] : NULL,
                                 .reason = error_new(PERFRIG_UNAVAILABLE, "%s", cause)};
}

static struct plan_refusal lacking(enum plan_lack lack)
{
    struct plan_refusal refusal = refused(0, "no room");

    refusal.lack = lack;
    return refusal;
}

#define ADDED SIZE_MAX
#define REVISE(...)                                                                                \
    planner_revise(planner, &(refusal_list){(struct plan_refusal[]){__VA_ARGS__},                  \
                                            sizeof((struct plan_refusal[]){__VA_ARGS__}) /         \
                                                sizeof(struct plan_refusal),                       \
                                            0})

UNIT_TEST(a_refused_event_moves_on_by_one_alternative_and_keeps_the_reasons)
{
    GROUPS("count task{cycles}; count task{trace}", "absent | cycles | insns | clock, trace");
    assert_ok(REVISE(refused(0, "busy"), refused(0, "busy")));
    assert_string_equal(groups(), "count task{insns}; count task{trace}");
    assert_string_equal(plan->events.items[0]->passed_over,
                        "absent: not on this machine; cycles: busy");
    assert_null(plan->events.items[0]->remedy);
    assert_null(plan->events.items[1]->passed_over);
}

UNIT_TEST(every_required_event_that_is_missing_is_named)
{
    PLAN("cycles,insns,faults");
    assert_fails(REVISE(refused(0, "busy"), refused(1, "gone")), PERFRIG_UNAVAILABLE,
                 "cannot measure insns: gone");
    assert_true(was_told("cannot measure cycles: busy"));
    assert_fails(TRY_PLAN("absent"), PERFRIG_UNAVAILABLE, "buy another");
}

UNIT_TEST(an_optional_event_is_left_out_and_the_next_leads)
{
    assert_ok(try_plan(ARGUMENTS("-s", "group.events=cycles,faults", "-s", "group.required=no")));
    assert_ok(REVISE(refused(0, "busy")));
    assert_string_equal(groups(), "count task{faults}");
    assert_true(plan->events.items[0]->is_unsupported);
    assert_true(attr_at(0, 0)->flags & PERFRIG_ATTR_DISABLED);
}

UNIT_TEST(an_added_event_is_to_blame_only_if_nothing_else_is)
{
    PLAN("cycles:D | faults, trace");
    assert_ok(REVISE(refused(ADDED, "no clock"), refused(0, "busy")));
    assert_string_equal(groups(), "count task{faults}; count task{trace}");
    assert_fails(REVISE(refused(ADDED, "no clock")), PERFRIG_UNAVAILABLE, "no clock");
}

UNIT_TEST(without_kernel_mode_events_are_narrowed_and_say_so_or_give_way)
{
    PLAN("cycles, insns:D, faults:u, clock, switches | trace:k | tsc | trace, reads");
    assert_ok(REVISE(refused(1, "denied"), lacking(LACKS_KERNEL_MODE)));
    assert_string_equal(groups(),
                        "count task{cycles:u}; count task{insns:Du}; count task{faults:u}; "
                        "count task{clock}; count task{trace:u}; count cpus 0,4{reads}; "
                        "time task");
    for (size_t i = 0; i < 6; i++) {
        assert_int_equal(!!(attr_at(i, 0)->flags & PERFRIG_ATTR_EXCLUDE_KERNEL), i < 5);
        assert_int_equal(plan->events.items[i]->is_narrowed, i < 2 || i == 4);
    }
    PLAN("clock:S");
    assert_ok(REVISE(lacking(LACKS_KERNEL_MODE)));
    assert_string_equal(groups(), "both task on 0-7{clock:u*}");
}

UNIT_TEST(an_older_kernel_loses_one_feature_at_a_time)
{
    needs = PERFRIG_NEED_SYMBOLS;
    PLAN("faults:S");
    assert_ok(REVISE(lacking(LACKS_LOST_FORMAT)));
    assert_false((attr_at(0, 0)->read_format | attr_at(1, 0)->read_format) & PERFRIG_READ_LOST);
    assert_true(attr_at(1, 0)->flags & PERFRIG_ATTR_BUILD_ID);
    assert_ok(REVISE(lacking(LACKS_BUILD_IDS)));
    assert_false(attr_at(1, 0)->flags & PERFRIG_ATTR_BUILD_ID);
    assert_false(attr_at(0, 0)->read_format & PERFRIG_READ_LOST);
    assert_int_equal(notices.texts.count, 0);
    needs = 0;
}

UNIT_TEST(leader_sampling_falls_back_on_a_cgroup_and_then_on_the_first_thread)
{
    PLAN("{faults,trace}:S, clock:S");
    assert_ok(REVISE(lacking(LACKS_INHERITED_READS)));
    assert_string_equal(groups(), "sample cgroup on 0-7{faults*,trace}; count task{faults,trace}; "
                                  "both task on 0-7{clock*}");
    assert_false(attr_at(0, 0)->flags & (PERFRIG_ATTR_INHERIT | PERFRIG_ATTR_ENABLE_ON_EXEC));
    assert_true(attr_at(0, 0)->flags & PERFRIG_ATTR_DISABLED);
    assert_int_equal(notices.texts.count, 0);

    assert_ok(REVISE(lacking(LACKS_CGROUP)));
    assert_int_equal(plan->groups.items[0]->reach, REACH_TASK_ON_CPUS);
    assert_false(attr_at(0, 1)->flags & PERFRIG_ATTR_INHERIT);
    assert_true(attr_at(1, 1)->flags & PERFRIG_ATTR_INHERIT);
    assert_true(was_told("could not stand in: no room"));

    PLAN("{faults,trace}:S", "-s", "run.target=pid:9");
    assert_ok(REVISE(lacking(LACKS_INHERITED_READS)));
    assert_string_equal(groups(), "sample task on 0-7{faults*,trace}; count task{faults,trace}");
    assert_true(was_told("counted, but not sampled"));
}

UNIT_TEST(the_most_precise_level_steps_down_for_one_event)
{
    PLAN("{cycles,insns}", "-s", "sampling.precise=max", "-s", "sampling.by=each");
    for (unsigned level = 3; level > 0; level--) {
        assert_ok(REVISE(lacking(LACKS_PRECISION)));
        assert_int_equal(attr_at(0, 0)->flags >> PERFRIG_ATTR_PRECISE_SHIFT & 3, level - 1);
        assert_int_equal(attr_at(0, 1)->flags >> PERFRIG_ATTR_PRECISE_SHIFT & 3, 3);
    }
    assert_int_equal(plan->lacks, 0);
}

UNIT_TEST(passes_outlast_a_later_refusal)
{
    PLAN("cycles, insns | slots, faults");
    assert_int_equal(plan->pass_count, 1);
    assert_ok(planner_set_passes(planner, (size_t[]){0, 2, 1}));
    assert_ok(REVISE(refused(1, "busy")));
    assert_int_equal(plan->pass_count, 3);
    assert_true(plan->groups.items[1]->pass == 2 && plan->groups.items[2]->pass == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_event_moves_on_by_one_alternative_and_keeps_the_reasons),
        cmocka_unit_test(every_required_event_that_is_missing_is_named),
        cmocka_unit_test(an_optional_event_is_left_out_and_the_next_leads),
        cmocka_unit_test(an_added_event_is_to_blame_only_if_nothing_else_is),
        cmocka_unit_test(without_kernel_mode_events_are_narrowed_and_say_so_or_give_way),
        cmocka_unit_test(an_older_kernel_loses_one_feature_at_a_time),
        cmocka_unit_test(leader_sampling_falls_back_on_a_cgroup_and_then_on_the_first_thread),
        cmocka_unit_test(the_most_precise_level_steps_down_for_one_event),
        cmocka_unit_test(passes_outlast_a_later_refusal),
    };

    return cmocka_run_group_tests(tests, make_machine, remove_machine);
}
