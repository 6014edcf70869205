#include "expr/expr.h"

#include <math.h>

#include "../unit.h"
#include "lib/buffer.h"

static struct expr_value lookup(void *context, const char *name)
{
    (void)context;
    if (!strcmp(name, "page-faults"))
        return (struct expr_value){10, NULL};
    if (!strcmp(name, "msr/tsc/") || !strcmp(name, "order"))
        return (struct expr_value){4, NULL};
    return (struct expr_value){NAN, "not counted"};
}

static struct expr_value value_of(const char *text)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const struct expr *expr = NULL;

    assert_ok(expr_parse(&arena, text, NULL, &expr));
    return expr_evaluate(expr, lookup, NULL);
}

static void assert_value(const char *text, double expected)
{
    double value = value_of(text).number;

    if (value != expected)
        fail_msg("%s gave %g, not %g", text, value, expected);
}

static void assert_refused(const char *text, const char *words)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const struct expr *expr;

    assert_fails(expr_parse(&arena, text, NULL, &expr), PERFRIG_BAD_INPUT, words);
}

UNIT_TEST(operators_bind_as_documented)
{
    assert_value("1 + 2 * 3", 7);
    assert_value("8 / 4 / 2", 1);
    assert_value("8 - 4 - 2", 2);
    assert_value("page-faults - \"msr/tsc/\"", 6);
    assert_value("page-faults -1e1", 0);
    assert_value("1 or 0 and 0", 1);
    assert_value("NOT 1 > 2 And order == 4", 1);
    assert_value("max(1, min(9, 5, 7), abs(-3))", 5);
    assert_value("(2 <= 2) + (2 >= 3) + (1 != 2)", 2);
}

UNIT_TEST(null_carries_its_reason)
{
    assert_string_equal(value_of("1 / (order - 4)").reason, "division by zero");
    assert_string_equal(value_of("max(cycles, 1)").reason, "not counted");
    assert_string_equal(value_of("1 or cycles").reason, "not counted");
    assert_true(isnan(value_of("1e308 * 10 > 0").number));
}

UNIT_TEST(only_the_branch_that_is_taken_counts)
{
    assert_value("1 + 2 if order > 3 or 0 else 5 * 2", 3);
    assert_value("1 if order < 0 else 2 IF order < 4 ELSE 3", 3);
    assert_value("2 * (cycles if order < 0 else 4) + (1 if order else 1 / 0)", 9);
    assert_value("d_ratio(page-faults, order) + d_ratio(1, 0)", 2.5);
    assert_string_equal(value_of("1 if cycles > 0 else 2").reason, "not counted");
    assert_string_equal(value_of("d_ratio(cycles, 0)").reason, "not counted");
    assert_refused("1 if order", "'else'");
    assert_refused("d_ratio(1, 2, 3)", "')'");
}

UNIT_TEST(mistakes_get_a_remedy)
{
    assert_refused("", "at the end");
    assert_refused("(1", "')'");
    assert_refused("cycles:u / 2", "in quotes");
    assert_refused("msr/tsc/ / seconds", "in quotes");
    assert_refused("a < 50,000", "no separators");
    assert_refused("wall_time < 200ms", "200e6");
    assert_refused("a < 5%", "no unit");
    assert_refused("a < b < c", "chained");
    assert_refused("min(a, 1,000)", "part of a number");
    assert_refused("max(12,500, a)", "part of a number");
    assert_value("max(1,500) + max(1, 500, 2)", 1000);
    assert_refused("a && b", "and, or, not");
    assert_refused("a = 1", "==");
    assert_refused("sqrt(4)", "no function");
    assert_refused("min(4)", "second argument");
}

static const char *nested(struct buffer *text, const char *open, size_t count, const char *close)
{
    buffer_clear(text);
    for (size_t i = 0; i < count; i++)
        buffer_puts(text, open);
    buffer_puts(text, "1");
    for (size_t i = 0; i < count; i++)
        buffer_puts(text, close);
    return buffer_text(text);
}

UNIT_TEST(limits_hold_exactly)
{
    LOCAL_BUFFER(text);

    assert_value(nested(&text, "0 or 1 and 1 < 1 + 1 * max(1, ", 64, ")"), 1);
    assert_value(nested(&text, "1 if order else 0 or 1 and 1 < 1 + 1 * max(1, ", 32, ")"), 1);
    assert_value(nested(&text, "1 if 0 or 1 and order < 1 + 1 * max(1, ", 63, ") else 1"), 1);
    assert_refused(nested(&text, "1 if order else ", 100000, ""), "64 deep");
    assert_refused(nested(&text, "(", 65, ")"), "64 deep");
    assert_refused(nested(&text, "-", 100000, ""), "64 deep");
    assert_refused(nested(&text, "not ", 100000, ""), "64 deep");
    assert_value(nested(&text, "1+", 2047, ""), 2048);
    assert_refused(nested(&text, "1+", 2048, ""), "4096");
}

/* Writes a random tree with only the brackets that it needs, and gives its value. */
static double write_tree(uint64_t *seed, int depth, int outer, struct buffer *text)
{
    unsigned operation = unit_random(seed) % 4;
    int binding = operation < 2 ? 1 : 2;

    if (!depth || unit_random(seed) % 4 == 0) {
        int number = (int)(unit_random(seed) % 19) - 9;

        buffer_printf(text, "%d", number);
        return number;
    }
    buffer_puts(text, binding < outer ? "(" : "");
    double a = write_tree(seed, depth - 1, binding, text);
    buffer_printf(text, " %c ", "+-*/"[operation]);
    double b = write_tree(seed, depth - 1, binding + 1, text);
    buffer_puts(text, binding < outer ? ")" : "");
    return (double[]){a + b, a - b, a * b, b == 0 ? NAN : a / b}[operation];
}

UNIT_TEST(random_arithmetic_agrees_with_c)
{
    LOCAL_BUFFER(text);
    uint64_t seed = 2;

    for (int i = 0; i < 3000; i++) {
        buffer_clear(&text);
        double expected = write_tree(&seed, 5, 0, &text);

        if (isnan(expected))
            assert_string_equal(value_of(buffer_text(&text)).reason, "division by zero");
        else
            assert_value(buffer_text(&text), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_documented),
        cmocka_unit_test(null_carries_its_reason),
        cmocka_unit_test(only_the_branch_that_is_taken_counts),
        cmocka_unit_test(mistakes_get_a_remedy),
        cmocka_unit_test(limits_hold_exactly),
        cmocka_unit_test(random_arithmetic_agrees_with_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
