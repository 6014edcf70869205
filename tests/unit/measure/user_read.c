/* The region library's arithmetic on a control page. */
#include "../unit.h"

#include <region/user_read.h>

UNIT_TEST(a_narrow_counter_that_started_below_zero_gives_the_true_count)
{
    uint64_t seed = 1;

    for (int round = 0; round < 10000; round++) {
        unsigned width = 32 + (unsigned)(unit_random(&seed) % 33);
        uint64_t mask = UINT64_MAX >> (64 - width);
        uint64_t period = unit_random(&seed) & mask >> 1, before = unit_random(&seed) >> 4;
        uint64_t since = unit_random(&seed) & mask >> 1;
        struct perf_event_mmap_page page = {.pmc_width = (uint16_t)width,
                                            .offset = (int64_t)(before + period)};

        assert_int_equal(page_count(&page, (since - period) & mask), before + since);
    }
}

UNIT_TEST(the_age_of_a_page_survives_long_uptimes_and_a_short_timer)
{
    struct perf_event_mmap_page page = {
        .time_mult = UINT32_C(3) << 29, .time_shift = 31, .time_offset = -(UINT64_C(3) << 58)};

    assert_int_equal(page_age_ns(&page, (UINT64_C(1) << 60) + 4000), 3000);
    page.cap_user_time_short = 1;
    page.time_cycles = (UINT64_C(1) << 60) - 8;
    page.time_mask = (UINT64_C(1) << 56) - 1;
    assert_int_equal(page_age_ns(&page, 4000), 3000);
}

UNIT_TEST(a_group_that_is_off_the_pmu_is_left_to_the_kernel)
{
    struct perf_event_mmap_page page = {.cap_user_time = 1, .cap_user_rdpmc = 1};
    struct member member = {.page = &page};
    uint64_t words[GROUP_VALUES + 1];

    assert_false(user_read(&(struct group){.members = &member, .member_count = 1}, words));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_narrow_counter_that_started_below_zero_gives_the_true_count),
        cmocka_unit_test(the_age_of_a_page_survives_long_uptimes_and_a_short_timer),
        cmocka_unit_test(a_group_that_is_off_the_pmu_is_left_to_the_kernel),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
