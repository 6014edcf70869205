#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/render/write.h"
#include "lib/human.h"
#include "unit.h"

#define assert_human(call, expected) assert_string_equal((call).text, expected)

UNIT_TEST(integers_are_written_as_printf_does)
{
    uint64_t seed = 1;
    char expected[80];

    for (int i = 0; i < 2000; i++) {
        const uint64_t edges[] = {0, UINT64_MAX, UINT64_C(1) << 63};
        uint64_t value = i < 3 ? edges[i] : unit_random(&seed) >> i % 64;
        LOCAL_BUFFER(text);

        buffer_u64(&text, value);
        buffer_putc(&text, ' ');
        buffer_i64(&text, (int64_t)value);
        buffer_putc(&text, ' ');
        buffer_hex(&text, value);
        snprintf(expected, sizeof(expected), "%" PRIu64 " %" PRId64 " 0x%" PRIx64, value,
                 (int64_t)value, value);
        assert_string_equal(buffer_text(&text), expected);
    }
}

UNIT_TEST(reals_are_short)
{
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {0.1, "0.1"},    {0.1 + 0.2, "0.30000000000000004"},
        {-3, "-3"},      {1.0 / 3, "0.3333333333333333"},
        {1e21, "1e+21"}, {DBL_MAX, "1.7976931348623157e+308"},
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        LOCAL_BUFFER(text);

        buffer_real(&text, cases[i].value);
        assert_string_equal(buffer_text(&text), cases[i].text);
    }
}

UNIT_TEST(any_real_reads_back)
{
    uint64_t seed = 2;

    for (int i = 0; i < 5000; i++) {
        uint64_t bits = unit_random(&seed);
        double value;
        LOCAL_BUFFER(text);

        memcpy(&value, &bits, sizeof(value));
        if (!isfinite(value))
            continue;
        buffer_real(&text, value);
        assert_true(strtod(buffer_text(&text), NULL) == value);
        assert_in_range(strlen(human_number(value).text), 1, 27);
    }
}

UNIT_TEST(printf_grows_the_text)
{
    for (int width = 1; width < 600; width++) {
        LOCAL_BUFFER(text);

        buffer_puts(&text, "ab");
        buffer_printf(&text, "%*d", width, 7);
        assert_int_equal(strlen(buffer_text(&text)), 2 + width);
        assert_int_equal(text.data[text.length - 1], '7');
    }
}

UNIT_TEST(numbers_for_people)
{
    assert_human(human_count(UINT64_MAX), "18,446,744,073,709,551,615");
    assert_human(human_count(999), "999");
    assert_human(human_number(-1234), "-1,234");
    assert_human(human_number(12.3), "12.30");
    assert_human(human_number(0.012345678), "0.01235");
    assert_human(human_number(123456.7), "123,457");
    assert_human(human_number(9.9996), "10.00");
    assert_human(human_number(2.5e-9), "2.500e-9");
    assert_human(human_number(NAN), "-");
}

UNIT_TEST(units_for_people)
{
    assert_human(human_duration(999), "999 ns");
    assert_human(human_duration(7901234), "7.901 ms");
    assert_human(human_duration(3.6e12), "3,600 s");
    assert_human(human_scaled(1536, human_scale(1536, "bytes")), "1.500");
    assert_string_equal(human_scale(1536, "bytes").unit, "KiB");
    assert_string_equal(human_scale(41014.75, "MiB").unit, "GiB");
    assert_string_equal(human_scale(1e9, "Joules").unit, "Joules");
}

UNIT_TEST(rounding_never_claims_none_or_all)
{
    assert_human(human_share(0), "0%");
    assert_human(human_share(1e-9), "<0.1%");
    assert_human(human_share(0.4123), "41.2%");
    assert_human(human_share(0.99999), ">99.9%");
    assert_human(human_share(1), "100%");
    assert_human(human_change(1), "0%");
    assert_human(human_change(1.004), "+0.40%");
    assert_human(human_change(0.9), "-10.0%");
    assert_human(human_change(12), "12.00x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_written_as_printf_does),
        cmocka_unit_test(reals_are_short),
        cmocka_unit_test(any_real_reads_back),
        cmocka_unit_test(printf_grows_the_text),
        cmocka_unit_test(numbers_for_people),
        cmocka_unit_test(units_for_people),
        cmocka_unit_test(rounding_never_claims_none_or_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
