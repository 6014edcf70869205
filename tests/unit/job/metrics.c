#include "../unit.h"

#include <math.h>

#include "job/metrics.h"

static struct job job;
static struct metrics *metrics;
static VEC(const struct perfrig_count *) counts;
static metric_list found;

static const struct expr *parse(const char *text)
{
    const struct expr *expr = NULL;

    assert_ok(expr_parse(&job.arena, text, NULL, &expr));
    return expr;
}

/* Without an expression, it is extracted. */
static void define(const char *name, const char *text)
{
    struct job_metric metric = {.name = name, .expr = text ? parse(text) : NULL, .unit = ""};

    assert_true(VEC_PUSH(&job.arena, &job.metrics, metric));
}

static void count(const char *name, const char *group, const char *scope, double value)
{
    struct perfrig_count item = {.name = name,
                                 .group = group,
                                 .scope = scope,
                                 .value = value,
                                 .reason = isnan(value) ? "never scheduled" : NULL};

    assert_true(VEC_PUSH(&job.arena, &counts, arena_copy(&job.arena, &item, sizeof(item))));
}

static void evaluate(double seconds, const struct perfrig_run *run)
{
    assert_ok(metrics_open(&job, &metrics));
    assert_ok(metrics_evaluate(
        metrics, &(struct metric_input){counts.items, counts.count, seconds, run}, &found));
}

static const struct perfrig_metric *find(const char *name, const char *scope)
{
    VEC_FOREACH (metric, &found)
        if (!strcmp((*metric)->name, name) && !strcmp((*metric)->scope, scope))
            return *metric;
    return NULL;
}

static double value_of(const char *name, const char *scope)
{
    const struct perfrig_metric *metric = find(name, scope);

    return metric && !metric->reason ? metric->value : NAN;
}

static bool is_null_since(const char *name, const char *words)
{
    const struct perfrig_metric *metric = find(name, "total");

    return metric && isnan(metric->value) && strstr(metric->reason, words);
}

static int forget(void **state)
{
    (void)state;
    metrics_close(metrics);
    arena_free(&job.arena);
    memset(&job, 0, sizeof(job));
    memset(&counts, 0, sizeof(counts));
    return 0;
}

UNIT_TEST(metrics_may_name_later_ones)
{
    define("double", "2 * rate");
    define("rate", "a / seconds");
    count("a", "g", "total", 10);
    evaluate(0.5, NULL);
    assert_true(value_of("double", "total") == 40);
    assert_string_equal(found.items[0]->name, "double");
    assert_string_equal(metrics_operands(metrics, "double")->items[0], "a");
}

UNIT_TEST(an_event_in_two_groups_comes_from_that_of_the_other_operands)
{
    define("ipc", "instructions / cycles");
    define("stalled", "stalls / cycles");
    define("spare", "lost");
    count("cycles", "one", "total", 100);
    count("instructions", "one", "total", 200);
    count("lost", "one", "total", NAN);
    count("cycles", "two", "total", 80);
    count("stalls", "two", "total", 20);
    count("lost", "two", "total", 3);
    evaluate(1, NULL);
    assert_true(value_of("ipc", "total") == 2 && value_of("stalled", "total") == 0.25);
    assert_true(value_of("spare", "total") == 3);
}

UNIT_TEST(nulls_say_why)
{
    define("unscheduled", "b + 1");
    define("absent", "c");
    define("rate", "a / seconds");
    define("memory", "max_rss");
    define("printed", NULL);
    define("each", "a / printed");
    count("a", "g", "total", 1);
    count("b", "g", "total", NAN);
    evaluate(NAN, NULL);
    assert_true(is_null_since("unscheduled", "b has no value: never scheduled"));
    assert_true(is_null_since("absent", "c has no value"));
    assert_true(is_null_since("rate", "seconds"));
    assert_true(is_null_since("memory", "whole run") && is_null_since("each", "whole run"));
    assert_null(find("printed", "total"));
}

UNIT_TEST(a_run_brings_its_times_regions_and_extracts)
{
    const struct perfrig_metric printed = {.name = "printed", .scope = "total", .value = 4};
    const struct perfrig_region region = {.name = "solve", .wall_ns = 250000000};
    const struct perfrig_run run = {
        .flags = PERFRIG_RUN_HAS_WALL_TIME | PERFRIG_RUN_HAS_USAGE,
        .wall_ns = 4000,
        .user_ns = 1000,
        .metrics = (const struct perfrig_metric *[]){&printed},
        .metric_count = 1,
        .regions = (const struct perfrig_region *[]){&region},
        .region_count = 1,
    };

    define("printed", NULL);
    define("busy", "user_time / wall_time * printed");
    define("rate", "a / seconds");
    count("a", "g", "total", 10);
    count("a", "g", "cpu:1", 6);
    count("a", "g", "region:solve", 5);
    evaluate(2, &run);
    assert_true(value_of("busy", "total") == 1 && value_of("printed", "total") == 4);
    assert_true(value_of("rate", "total") == 5 && value_of("rate", "cpu:1") == 3);
    assert_true(value_of("rate", "region:solve") == 20);
    assert_null(find("busy", "cpu:1"));
}

UNIT_TEST(a_trigger_sees_the_total_among_many_scopes)
{
    struct expr_value value;

    define("rate", "a / seconds");
    for (int thread = 0; thread < 50000; thread++)
        count("a", "g", arena_printf(&job.arena, "thread:%d", thread), thread);
    count("a", "g", "total", 7);
    evaluate(1, NULL);
    assert_int_equal(found.count, 50001);
    assert_true(value_of("rate", "thread:49999") == 49999);
    assert_ok(metrics_evaluate_expr(metrics,
                                    &(struct metric_input){counts.items, counts.count, 0.5, NULL},
                                    parse("rate + a"), &value));
    assert_true(value.number == 21);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(metrics_may_name_later_ones, forget),
        cmocka_unit_test_teardown(an_event_in_two_groups_comes_from_that_of_the_other_operands,
                                  forget),
        cmocka_unit_test_teardown(nulls_say_why, forget),
        cmocka_unit_test_teardown(a_run_brings_its_times_regions_and_extracts, forget),
        cmocka_unit_test_teardown(a_trigger_sees_the_total_among_many_scopes, forget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
