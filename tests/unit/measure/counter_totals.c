#include "../unit.h"

#include "lib/clock.h"
#include "measure/counters/counter_totals.h"

struct counter {
    struct plan_event event;
    struct perfrig_source source;
    struct counter_totals totals;
};

static void set_up(struct counter *counter, struct perfrig_event event)
{
    event.scale = event.scale ?: 1;
    *counter = (struct counter){.event.resolution.event = event, .source.weight = 1};
    counter->totals = (struct counter_totals){.event = &counter->event, .source = &counter->source};
}

static void interval(struct counter *counter, uint64_t delta, uint64_t enabled, uint64_t running)
{
    counter_totals_add(&counter->totals, counter->totals.last_raw + delta, enabled);
    counter_totals_add_time(&counter->totals, enabled, running);
    counter_totals_end_interval(&counter->totals);
}

static struct perfrig_count sum(const struct counter *a, const struct counter *b,
                                enum count_span span)
{
    struct perfrig_count count = {0};

    counter_totals_sum((const struct counter_totals *[]){&a->totals, b ? &b->totals : NULL},
                       b ? 2 : 1, span, &count);
    return count;
}

UNIT_TEST(any_width_and_start_gives_the_true_total)
{
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        uint32_t width = 8 + unit_random(&seed) % 48;
        uint64_t mask = (UINT64_C(1) << width) - 1, raw = unit_random(&seed), total = 0;
        struct counter counter;

        set_up(&counter, (struct perfrig_event){.width = width});
        counter.totals.last_raw = raw & mask;
        for (int read = 0; read < 20; read++) {
            uint64_t step = unit_random(&seed) & mask;

            total += step;
            counter_totals_add(&counter.totals, (raw += step) & mask, 1);
            counter_totals_add_time(&counter.totals, 1, 1);
            if (unit_random(&seed) % 3 == 0 || read == 19)
                counter_totals_end_interval(&counter.totals);
        }
        assert_int_equal(sum(&counter, NULL, SPAN_RUN).integer, total);
    }
}

UNIT_TEST(each_interval_is_scaled_by_its_own_share)
{
    struct counter counter;

    set_up(&counter, (struct perfrig_event){0});
    interval(&counter, 100, 1000, 100);
    interval(&counter, 9, 1000, 900);
    assert_int_equal(sum(&counter, NULL, SPAN_INTERVAL).integer, 10);
    /* Scaling the totals would give 218. */
    assert_int_equal(sum(&counter, NULL, SPAN_RUN).integer, 1010);
    assert_int_equal(sum(&counter, NULL, SPAN_RUN).status, PERFRIG_SCALED);
}

UNIT_TEST(an_interval_without_a_turn_has_no_value_and_the_run_makes_up_for_it)
{
    struct counter counter;

    set_up(&counter, (struct perfrig_event){0});
    interval(&counter, 500, 1000, 1000);
    interval(&counter, 0, 1000, 0);
    assert_int_equal(sum(&counter, NULL, SPAN_INTERVAL).status, PERFRIG_NOT_COUNTED);
    assert_int_equal(sum(&counter, NULL, SPAN_RUN).integer, 1000);
}

UNIT_TEST(one_cpu_cannot_stand_in_for_another_but_a_task_is_the_same_on_both)
{
    struct counter ran, waited;

    set_up(&ran, (struct perfrig_event){0});
    set_up(&waited, (struct perfrig_event){0});
    interval(&ran, 300, 3000, 3000);
    interval(&waited, 0, 1000, 0);
    assert_int_equal(sum(&ran, &waited, SPAN_RUN).status, PERFRIG_NOT_COUNTED);
    ran.totals.follows_task = waited.totals.follows_task = true;
    assert_int_equal(sum(&ran, &waited, SPAN_RUN).integer, 400);
}

UNIT_TEST(reads_come_inside_the_wrap_time_and_a_late_one_gives_no_value)
{
    const struct perfrig_event event = {.width = 32, .max_rate = 0x1p31};
    struct counter counter;

    assert_int_equal(counter_totals_read_period(&event), NS_PER_S);
    assert_int_equal(counter_totals_read_period(&(struct perfrig_event){.width = 64}), 0);
    set_up(&counter, event);
    interval(&counter, 5, 2 * NS_PER_S, 2 * NS_PER_S);
    assert_int_equal(sum(&counter, NULL, SPAN_RUN).status, PERFRIG_NOT_COUNTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_width_and_start_gives_the_true_total),
        cmocka_unit_test(each_interval_is_scaled_by_its_own_share),
        cmocka_unit_test(an_interval_without_a_turn_has_no_value_and_the_run_makes_up_for_it),
        cmocka_unit_test(one_cpu_cannot_stand_in_for_another_but_a_task_is_the_same_on_both),
        cmocka_unit_test(reads_come_inside_the_wrap_time_and_a_late_one_gives_no_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
