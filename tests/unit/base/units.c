#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "../unit.h"

static uint64_t parsed(struct perfrig_error *(*parse)(const char *, uint64_t *), const char *text)
{
    uint64_t value = 12345;

    assert_ok(parse(text, &value));
    return value;
}

UNIT_TEST(quantities_have_their_known_values)
{
    double share = 0;

    assert_int_equal(parsed(units_parse_duration, "250ms"), 250000000);
    assert_int_equal(parsed(units_parse_duration, "1.5 S"), 1500000000);
    assert_int_equal(parsed(units_parse_duration, "2min"), 120000000000);
    assert_int_equal(parsed(units_parse_duration, "7µs"), 7000);
    assert_int_equal(parsed(units_parse_duration, "0"), 0);
    assert_int_equal(parsed(units_parse_size, "4M"), 4194304);
    assert_int_equal(parsed(units_parse_size, ".5 KiB"), 512);
    assert_int_equal(parsed(units_parse_integer, "010"), 10);
    assert_int_equal(parsed(units_parse_integer, "0xff"), 255);
    assert_int_equal(parsed(units_parse_integer, "18446744073709551615"), UINT64_MAX);
    assert_ok(units_parse_share("50 %", &share));
    assert_true(share == 0.5);
}

UNIT_TEST(what_is_ambiguous_is_refused)
{
    static const char *const not_integers[] = {"",      "-1", "1,000", "1.000",
                                               "1 000", "1k", "0x",    "1e3"};
    static const char *const not_durations[] = {"",      "s",    "-1s",  "1,5s",
                                                "1m30s", "infs", "0x1d", "1ms|msec"};
    uint64_t value;
    double share;
    bool flag;

    for (size_t i = 0; i < ARRAY_LENGTH(not_integers); i++)
        assert_fails(units_parse_integer(not_integers[i], &value), PERFRIG_BAD_INPUT,
                     "whole number");
    for (size_t i = 0; i < ARRAY_LENGTH(not_durations); i++)
        assert_fails(units_parse_duration(not_durations[i], &value), PERFRIG_BAD_INPUT,
                     "not a duration");
    assert_fails(units_parse_integer("18446744073709551616", &value), PERFRIG_BAD_INPUT,
                 "too large");
    assert_fails(units_parse_duration("1e30s", &value), PERFRIG_BAD_INPUT, "too large");
    assert_fails(units_parse_duration("0.1ns", &value), PERFRIG_BAD_INPUT, "too small");
    assert_fails(units_parse_duration("500", &value), PERFRIG_BAD_INPUT, "no unit");
    assert_fails(units_parse_size("128", &value), PERFRIG_BAD_INPUT, "no unit");
    assert_fails(units_parse_share("0.02", &share), PERFRIG_BAD_INPUT, "no unit");
    assert_fails(units_parse_bool("maybe", &flag), PERFRIG_BAD_INPUT, "neither");
}

UNIT_TEST(decimal_seconds_are_exact_to_the_nanosecond)
{
    uint64_t seed = 1;
    char text[64];

    for (int i = 0; i < 5000; i++) {
        uint64_t ns = unit_random(&seed) % UINT64_C(86400000000000);

        snprintf(text, sizeof(text), "%" PRIu64 ".%09" PRIu64 "s", ns / 1000000000,
                 ns % 1000000000);
        assert_int_equal(parsed(units_parse_duration, text), ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_have_their_known_values),
        cmocka_unit_test(what_is_ambiguous_is_refused),
        cmocka_unit_test(decimal_seconds_are_exact_to_the_nanosecond),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
