/* The edges of the counter arithmetic, against figures worked out by hand. */
#include "../unit.h"

#include <math.h>

#include "lib/clock.h"
#include "measure/counters/counter_totals.h"

static struct plan_event event;
static struct perfrig_source sources[2];
static struct counter_totals parts[3];

/* Parts 0 and 2 are the first source on two CPUs, and part 1 is the second. */
static void set_up(struct perfrig_event traits)
{
    traits.scale = traits.scale ?: 1;
    sources[0] = sources[1] = (struct perfrig_source){.weight = 1};
    sources[1].attr.config = 1;
    event = (struct plan_event){.resolution = {.event = traits, .sources = {sources, 2, 2}}};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        parts[i] = (struct counter_totals){.event = &event, .source = &sources[i % 2]};
}

static void interval(size_t part, uint64_t raw, uint64_t enabled_ns, uint64_t running_ns)
{
    counter_totals_add(&parts[part], raw, enabled_ns);
    counter_totals_add_time(&parts[part], enabled_ns, running_ns);
    counter_totals_end_interval(&parts[part]);
}

static struct perfrig_count sum(size_t part_count, enum count_span span)
{
    struct perfrig_count count = {
        .flags = plan_event_has(&event, PERFRIG_EVENT_GAUGE) ? PERFRIG_COUNT_GAUGE : 0};

    counter_totals_sum((const struct counter_totals *[]){&parts[0], &parts[1], &parts[2]},
                       part_count, span, &count);
    return count;
}

#define assert_count(count, wanted_status, wanted_value)                                           \
    do {                                                                                           \
        assert_int_equal((count).status, wanted_status);                                           \
        assert_true((count).value == (wanted_value) && !(count).reason);                           \
    } while (0)

static void assert_withheld(struct perfrig_count count, enum perfrig_count_status status,
                            const char *words)
{
    assert_int_equal(count.status, status);
    assert_true(isnan(count.value) && !(count.flags & PERFRIG_COUNT_INTEGER));
    assert_non_null(strstr(count.reason, words));
}

#define PERIOD(...) counter_totals_read_period(&(struct perfrig_event){__VA_ARGS__})

UNIT_TEST(reads_are_as_rare_as_is_safe_and_within_bounds)
{
    assert_int_equal(PERIOD(.width = 32), NS_PER_S);
    assert_int_equal(PERIOD(.width = 32, .read_every_ns = 5 * NS_PER_S), 5 * NS_PER_S);
    assert_int_equal(PERIOD(.width = 32, .max_rate = 0x1p28), 8 * NS_PER_S);
    assert_int_equal(PERIOD(.width = 32, .max_rate = 0x1p28, .read_every_ns = NS_PER_S), NS_PER_S);
    assert_int_equal(PERIOD(.width = 32, .max_rate = 0x1p31, .read_every_ns = 9 * NS_PER_S),
                     NS_PER_S);
    assert_int_equal(PERIOD(.width = 8, .max_rate = 1e9), NS_PER_MS);
    assert_int_equal(PERIOD(.width = 63, .max_rate = 1), 3600 * NS_PER_S);
    assert_int_equal(PERIOD(.width = 8, .flags = PERFRIG_EVENT_GAUGE), 0);
    assert_int_equal(PERIOD(.width = 64, .max_rate = 1e9), 0);
}

UNIT_TEST(a_late_read_of_a_narrow_counter_gives_no_value_though_its_rate_is_unknown)
{
    set_up((struct perfrig_event){.width = 32});
    interval(0, 5, 2 * NS_PER_S, 2 * NS_PER_S);
    assert_count(sum(1, SPAN_RUN), PERFRIG_COUNTED, 5);
    interval(0, 6, 2 * NS_PER_S + 1, 2 * NS_PER_S + 1);
    assert_withheld(sum(1, SPAN_RUN), PERFRIG_NOT_COUNTED, "held up");

    /* Nothing counts fast enough to go round 48 bits in a minute. */
    set_up((struct perfrig_event){.width = 48});
    interval(0, 5, 60 * NS_PER_S, 60 * NS_PER_S);
    assert_count(sum(1, SPAN_RUN), PERFRIG_COUNTED, 5);
    interval(0, 6, 9000 * NS_PER_S, 9000 * NS_PER_S);
    assert_withheld(sum(1, SPAN_RUN), PERFRIG_NOT_COUNTED, "held up");
}

UNIT_TEST(a_counter_may_run_at_its_highest_rate_with_a_burst_and_no_faster)
{
    set_up((struct perfrig_event){.max_rate = 1000});
    interval(0, 1010, NS_PER_S, NS_PER_S);
    assert_count(sum(1, SPAN_RUN), PERFRIG_COUNTED, 1010);
    interval(0, 2021, NS_PER_S, NS_PER_S);
    assert_withheld(sum(1, SPAN_INTERVAL), PERFRIG_IMPLAUSIBLE, "faster");
    interval(0, 2022, NS_PER_S, NS_PER_S);
    assert_count(sum(1, SPAN_INTERVAL), PERFRIG_COUNTED, 1);
    assert_withheld(sum(2, SPAN_RUN), PERFRIG_IMPLAUSIBLE, "faster");
}

UNIT_TEST(a_counter_that_goes_backwards_is_implausible_whatever_follows)
{
    set_up((struct perfrig_event){0});
    counter_totals_add(&parts[0], 9, 1);
    counter_totals_add(&parts[0], 8, 1);
    interval(0, 10, 1, 1);
    assert_withheld(sum(1, SPAN_RUN), PERFRIG_IMPLAUSIBLE, "backwards");
}

UNIT_TEST(reads_within_an_interval_add_up_before_it_is_scaled)
{
    set_up((struct perfrig_event){0});
    counter_totals_add(&parts[0], 10, 300);
    counter_totals_add_time(&parts[0], 300, 50);
    interval(0, 30, 100, 50);
    interval(0, 35, 20, 20);

    struct perfrig_count count = sum(1, SPAN_RUN);
    assert_count(count, PERFRIG_SCALED, 125);
    assert_true(count.enabled_ns == 420 && count.running_ns == 120);
}

UNIT_TEST(weights_and_the_scale_apply_and_only_whole_steps_give_integers)
{
    set_up((struct perfrig_event){.scale = 0.5});
    sources[0].weight = 3;
    sources[1].weight = -2;
    interval(0, 7, 10, 10);
    interval(1, 4, 20, 20);

    struct perfrig_count count = sum(2, SPAN_RUN);
    assert_count(count, PERFRIG_COUNTED, 6.5);
    assert_true(!count.flags && count.enabled_ns == 30 && count.running_ns == 30);

    set_up((struct perfrig_event){0});
    assert_int_equal(sum(1, SPAN_RUN).flags, PERFRIG_COUNT_INTEGER);
    sources[0].weight = -1;
    interval(0, 7, 1, 1);
    assert_true(sum(1, SPAN_RUN).value == -7 && !sum(1, SPAN_RUN).flags);

    set_up((struct perfrig_event){.scale = 4});
    interval(0, UINT64_C(1) << 62, 1, 1);
    assert_true(sum(1, SPAN_RUN).value == 0x1p64 && !sum(1, SPAN_RUN).flags);
}

UNIT_TEST(a_level_is_the_last_reading_and_is_never_scaled_or_added)
{
    set_up((struct perfrig_event){.flags = PERFRIG_EVENT_GAUGE, .width = 8});
    interval(0, 256, 10, 10);
    counter_totals_end_interval(&parts[0]);
    assert_withheld(sum(1, SPAN_RUN), PERFRIG_IMPLAUSIBLE, "range");
    interval(0, 255, 10, 5);
    counter_totals_add_time(&parts[0], 10, 0);
    counter_totals_end_interval(&parts[0]);
    assert_count(sum(1, SPAN_RUN), PERFRIG_COUNTED, 255);
    assert_int_equal(sum(1, SPAN_RUN).flags, PERFRIG_COUNT_GAUGE | PERFRIG_COUNT_INTEGER);
    assert_withheld(sum(2, SPAN_RUN), PERFRIG_NOT_COUNTED, "several levels");

    set_up((struct perfrig_event){.flags = PERFRIG_EVENT_GAUGE});
    interval(0, (uint64_t)-5, 1, 1);
    assert_count(sum(1, SPAN_RUN), PERFRIG_COUNTED, -5);
}

UNIT_TEST(an_interval_that_was_withheld_costs_the_run_but_not_the_next)
{
    set_up((struct perfrig_event){0});
    parts[1].open.withheld = "throttled";
    interval(1, 5, 1, 1);
    assert_withheld(sum(3, SPAN_INTERVAL), PERFRIG_NOT_COUNTED, "throttled");
    interval(1, 7, 1, 1);
    assert_count(sum(3, SPAN_INTERVAL), PERFRIG_COUNTED, 2);
    assert_withheld(sum(3, SPAN_RUN), PERFRIG_NOT_COUNTED, "throttled");
}

UNIT_TEST(a_part_that_never_ran_is_estimated_only_from_a_like_one)
{
    set_up((struct perfrig_event){0});
    parts[0].follows_task = parts[1].follows_task = parts[2].follows_task = true;
    interval(0, 0, 100, 0);
    assert_withheld(sum(1, SPAN_RUN), PERFRIG_NOT_COUNTED, "never ran");
    interval(1, 7000, 400, 400);
    assert_withheld(sum(2, SPAN_RUN), PERFRIG_NOT_COUNTED, "never ran");
    interval(2, 30, 300, 300);
    assert_count(sum(3, SPAN_RUN), PERFRIG_SCALED, 7040);

    /* Two kinds of core count the same thing for the same task. */
    sources[0].cpus = "0-3";
    sources[1].cpus = "4-7";
    assert_count(sum(2, SPAN_RUN), PERFRIG_SCALED, 8750);
    sources[1].cpus = "0-3";
    assert_withheld(sum(2, SPAN_RUN), PERFRIG_NOT_COUNTED, "never ran");
}

UNIT_TEST(several_parts_that_never_ran_are_estimated_from_all_that_did)
{
    struct counter_totals cpus[4];
    struct perfrig_count count = {0};

    set_up((struct perfrig_event){0});
    for (size_t i = 0; i < ARRAY_LENGTH(cpus); i++) {
        cpus[i] = (struct counter_totals){&event, .source = sources, .follows_task = true};
        counter_totals_add(&cpus[i], (uint64_t[]){100, 900, 0, 0}[i], 1);
        counter_totals_add_time(&cpus[i], 100 * (i + 1), i < 2 ? 100 * (i + 1) : 0);
        counter_totals_end_interval(&cpus[i]);
    }
    counter_totals_sum((const struct counter_totals *[]){cpus, cpus + 1, cpus + 2, cpus + 3}, 4,
                       SPAN_RUN, &count);
    assert_count(count, PERFRIG_SCALED, 3333);
}

UNIT_TEST(kinds_of_core_that_count_unlike_things_are_added_only_while_one_is_idle)
{
    set_up((struct perfrig_event){.flags = PERFRIG_EVENT_PER_KIND});
    interval(0, 5, 10, 10);
    interval(2, 6, 10, 10);
    assert_count(sum(3, SPAN_RUN), PERFRIG_COUNTED, 11);
    interval(1, 7, 10, 10);
    assert_withheld(sum(3, SPAN_RUN), PERFRIG_NOT_COUNTED, count_of_mixed_kinds);
}

UNIT_TEST(a_withheld_count_keeps_its_other_flags)
{
    struct perfrig_count count = {.flags = PERFRIG_COUNT_INTEGER | PERFRIG_COUNT_EXACT};

    count_withhold(&count, PERFRIG_NOT_COUNTED, "why");
    assert_int_equal(count.flags, PERFRIG_COUNT_EXACT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_are_as_rare_as_is_safe_and_within_bounds),
        cmocka_unit_test(a_late_read_of_a_narrow_counter_gives_no_value_though_its_rate_is_unknown),
        cmocka_unit_test(a_counter_may_run_at_its_highest_rate_with_a_burst_and_no_faster),
        cmocka_unit_test(a_counter_that_goes_backwards_is_implausible_whatever_follows),
        cmocka_unit_test(reads_within_an_interval_add_up_before_it_is_scaled),
        cmocka_unit_test(weights_and_the_scale_apply_and_only_whole_steps_give_integers),
        cmocka_unit_test(a_level_is_the_last_reading_and_is_never_scaled_or_added),
        cmocka_unit_test(an_interval_that_was_withheld_costs_the_run_but_not_the_next),
        cmocka_unit_test(a_part_that_never_ran_is_estimated_only_from_a_like_one),
        cmocka_unit_test(several_parts_that_never_ran_are_estimated_from_all_that_did),
        cmocka_unit_test(kinds_of_core_that_count_unlike_things_are_added_only_while_one_is_idle),
        cmocka_unit_test(a_withheld_count_keeps_its_other_flags),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
