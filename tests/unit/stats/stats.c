#include "../unit.h"

#include <jansson.h>
#include <math.h>

#include "stats/stats.h"

#define MOST_VALUES 128

static size_t read_values(json_t *list, double values[static MOST_VALUES])
{
    assert_in_range(json_array_size(list), 1, MOST_VALUES);
    for (size_t i = 0; i < json_array_size(list); i++)
        values[i] = json_number_value(json_array_get(list, i));
    return json_array_size(list);
}

static void assert_figures(json_t *reference, const char *key, const double *figures, size_t count)
{
    json_t *list = json_object_get(reference, key);

    assert_int_equal(json_array_size(list), count);
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_array_get(list, i);
        double wanted = json_is_null(item) ? NAN : json_number_value(item);

        if (isnan(wanted) ? !isnan(figures[i]) : !(fabs(figures[i] - wanted) <= 1e-12 * wanted))
            fail_msg("%s[%zu] of %zu values is %.17g, not %.17g", key, i,
                     json_array_size(json_object_get(reference, "values")), figures[i], wanted);
    }
}

UNIT_TEST(agrees_with_scipy)
{
    json_t *root = json_load_file("tests/fixtures/stats/reference.json", 0, NULL);
    json_t *reference;
    size_t index;

    assert_int_equal(json_array_size(json_object_get(root, "cases")), 36);
    json_array_foreach (json_object_get(root, "cases"), index, reference) {
        double x[MOST_VALUES], y[MOST_VALUES];
        size_t n = read_values(json_object_get(reference, "values"), x);
        size_t m = read_values(json_object_get(reference, "baseline"), y);
        double risk = json_number_value(json_object_get(reference, "risk"));
        struct stats_ratio r;

        assert_ok(stats_unpaired_ratio(x, n, y, m, risk, &r));
        assert_figures(reference, "unpaired", (double[]){r.estimate, r.low, r.high}, 3);
        if (n == m) {
            assert_ok(stats_paired_ratio(x, y, n, risk, &r));
            assert_figures(reference, "paired", (double[]){r.estimate, r.low, r.high}, 3);
        }

        struct stats_summary s = stats_summarise(x, n, risk);
        assert_figures(reference, "summary", (double[]){s.median, s.low, s.high, s.mean, s.stddev},
                       5);
    }
    json_decref(root);
}

UNIT_TEST(one_value_has_no_spread)
{
    struct stats_summary summary = stats_summarise((double[]){7}, 1, 0.05);

    assert_true(summary.median == 7 && summary.mean == 7 && summary.min == 7 && summary.max == 7);
    assert_true(isnan(summary.stddev) && isnan(summary.low) && isnan(summary.high));
    assert_true(isnan(stats_summarise(NULL, 0, 0.05).median));
}

UNIT_TEST(large_counts_keep_their_small_spread)
{
    struct stats_summary summary =
        stats_summarise((double[]){4e15 + 1, 4e15 + 3, 4e15 + 2}, 3, 0.05);

    assert_true(summary.mean == 4e15 + 2 && summary.stddev == 1);
}

UNIT_TEST(zeros_have_ratios)
{
    const double zeros[8] = {0};
    const double ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    struct stats_ratio ratio;

    assert_ok(stats_paired_ratio(zeros, zeros, 8, 0.05, &ratio));
    assert_true(ratio.low == 1 && ratio.high == 1);
    assert_ok(stats_paired_ratio(ones, zeros, 8, 0.05, &ratio));
    assert_true(isinf(ratio.low));
    assert_ok(stats_unpaired_ratio(zeros, 8, ones, 8, 0.05, &ratio));
    assert_true(ratio.high == 0);
    /* A short run's user_time is sometimes 0. */
    assert_ok(stats_paired_ratio((double[]){2, 0, 2, 0, 2, 0, 2, 2}, ones, 8, 0.05, &ratio));
    assert_true(ratio.estimate == 2 && ratio.low == 0 && ratio.high == 2);
}

/* Listing their 5,000 million candidates would take 40 GB. */
UNIT_TEST(many_rounds_need_little_memory)
{
    static double values[100000], baseline[100000];
    uint64_t seed = 1;
    struct stats_ratio ratio;

    for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
        values[i] = 1.5 * (double)(1000 + unit_random(&seed) % 100);
        baseline[i] = (double)(1000 + unit_random(&seed) % 100);
    }
    assert_ok(stats_paired_ratio(values, baseline, ARRAY_LENGTH(values), 0.05, &ratio));
    assert_true(ratio.low > 1.499 && ratio.low <= ratio.estimate && ratio.high < 1.501);
    assert_int_equal(stats_quantile_depth(100000, 0.5, 0.05), 49690); /* scipy.stats.binom.ppf */
}

UNIT_TEST(a_sequence_spends_no_more_than_its_risk)
{
    double spent = STATS_LAST_LOOK_SHARE;

    for (uint64_t rounds = 0; rounds < 200000; rounds++)
        spent += stats_look_share(rounds);
    assert_true(spent > 0.9 && spent <= 1);
    assert_true(stats_look_share(STATS_FIRST_LOOK) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_scipy),
        cmocka_unit_test(one_value_has_no_spread),
        cmocka_unit_test(large_counts_keep_their_small_spread),
        cmocka_unit_test(zeros_have_ratios),
        cmocka_unit_test(many_rounds_need_little_memory),
        cmocka_unit_test(a_sequence_spends_no_more_than_its_risk),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
