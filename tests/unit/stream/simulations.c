/* Seeded jobs with made-up timings, through the real stream: are the stated error rates kept? */
#include "../unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "stream/stream.h"

#define MOST_WORKLOADS 11
#define TOLERANCE 1.02
#define MEDIAN PERFRIG_STATISTIC_MEDIAN
#define MEAN PERFRIG_STATISTIC_MEAN
#define P90 PERFRIG_STATISTIC_P90

enum noise {
    NORMAL,
    HEAVY_TAILED,
    DRIFTING,
    TIED,
    NOISE_COUNT,
    SLOW_AT_TIMES = NOISE_COUNT, /* every workload takes three times as long in 15 % of its runs */
    NEWLY_SLOW_AT_TIMES,         /* all but the baseline do */
    LOGNORMAL,
};

static const char *const noise_names[] = {"normal", "heavy-tailed", "drifting", "tied",
                                          "slow",   "newly slow",   "lognormal"};

struct world {
    enum noise noise;
    size_t candidates; /* workloads beside the baseline */
    double ratio;      /* their true cost over its */
    size_t rounds;     /* at most, with is_auto */
    bool is_auto;
    size_t trials;
    enum perfrig_statistic statistic;
};

struct outcome {
    double failed; /* shares of the trials */
    double passed;
    double ratio_covered;
    double median_covered;
    double tail_named;
    double passed_in_silence;
    double rounds; /* their mean */
};

static uint64_t seed;

static double uniform(void)
{
    return ((double)(unit_random(&seed) >> 11) + 0.5) * 0x1p-53;
}

static double normal(void)
{
    return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());
}

/* What a run of the baseline costs. The median is 1e6, unless the machine drifts. */
static double draw(enum noise noise, bool is_baseline, double *drift)
{
    switch (noise) {
    case SLOW_AT_TIMES:
    case NEWLY_SLOW_AT_TIMES: {
        bool is_slow = uniform() < 0.15 && (noise == SLOW_AT_TIMES || !is_baseline);

        return (1e6 + 1e4 * normal()) * (is_slow ? 3 : 1);
    }
    case LOGNORMAL:
        return 1e6 * exp(0.5 * normal());
    case HEAVY_TAILED:
        return 1e6 * exp(fmax(-5, fmin(5, 0.03 * tan(M_PI * (uniform() - 0.5)))));
    case DRIFTING:
        *drift += 0.004 + 0.03 * normal();
        return 1e6 * exp(*drift + 0.01 * normal());
    case TIED:
        return 1e6 + 4e4 * round(normal());
    default:
        return 1e6 + 5e4 * normal();
    }
}

static void run_round(struct stream *stream, const struct world *world,
                      const struct perfrig_workload *workloads, size_t round_number, double *drift)
{
    size_t order[MOST_WORKLOADS] = {0};

    for (size_t i = 0; i <= world->candidates; i++) {
        size_t other = unit_random(&seed) % (i + 1);

        order[i] = order[other];
        order[other] = i;
    }
    for (size_t i = 0; i <= world->candidates; i++) {
        struct perfrig_run run = {
            .workload = workloads[order[i]].label,
            .hostname = "",
            .repeat = round_number,
            .rank = -1,
            .flags = PERFRIG_RUN_HAS_WALL_TIME,
            .wall_ns =
                llround(draw(world->noise, !order[i], drift) * (order[i] ? world->ratio : 1)),
        };

        assert_ok(stream_begin_run(stream, &run, NULL));
        assert_ok(stream_end_run(stream, &run));
    }
}

static void add_outcome(const struct world *world, const struct perfrig_results *results,
                        struct outcome *outcome)
{
    const struct perfrig_summary *summary = results->workloads[0]->summaries[0];
    double each = 1 / (double)world->trials;
    bool failed = false, passed = false, covered = true;

    assert_int_equal(results->check_count, world->candidates);
    for (size_t i = 0; i < results->check_count; i++) {
        const struct perfrig_check *check = results->checks[i];

        failed |= check->verdict == PERFRIG_VERDICT_FAIL;
        passed |= check->verdict == PERFRIG_VERDICT_PASS;
        covered &= check->ci_low <= world->ratio + 1e-9 && world->ratio - 1e-9 <= check->ci_high;
    }

    bool is_named = strstr(results->checks[0]->reason, "the tail has grown");
    outcome->tail_named += each * is_named;
    outcome->passed_in_silence += each * (passed && !is_named);
    outcome->failed += each * failed;
    outcome->passed += each * passed;
    outcome->ratio_covered += each * covered;
    outcome->median_covered += each * (summary->ci_low <= 1e6 && 1e6 <= summary->ci_high);
    outcome->rounds += each * (double)summary->n;
}

static void run_trial(struct registry *registry, const struct world *world, struct outcome *outcome)
{
    static const char *const names[MOST_WORKLOADS] = {"base", "a", "b", "c", "d", "e",
                                                      "f",    "g", "h", "i", "j"};
    struct perfrig_workload workloads[MOST_WORKLOADS];
    const struct perfrig_workload *list[MOST_WORKLOADS];
    struct perfrig_origin origin = {"", "", "", "", "", .rank = -1, .is_live = true};
    struct perfrig_results outline = {
        .origin = &origin, .workloads = list, .workload_count = world->candidates + 1};
    struct stream *stream;
    bool decided = false;
    double drift = 0;

    for (size_t i = 0; i < MOST_WORKLOADS; i++) {
        workloads[i] =
            (struct perfrig_workload){.name = names[i], .label = names[i], .command = ""};
        list[i] = &workloads[i];
    }
    assert_ok(stream_open(registry, &stream));
    assert_ok(stream_begin(stream, &outline));
    for (size_t i = 0; i < world->rounds && !decided; i++) {
        run_round(stream, world, workloads, i, &drift);
        if (world->is_auto)
            assert_ok(stream_is_decided(stream, &decided));
    }
    assert_ok(stream_end(stream, true));
    add_outcome(world, stream_results(stream), outcome);
    stream_close(stream);
}

static struct outcome simulate(struct world world)
{
    const char *measure = "wall_time";
    struct job_check check = {.name = "time",
                              .compare = {&measure, 1, 1},
                              .baseline = "base",
                              .tolerance = TOLERANCE - 1,
                              .confidence = 0.95,
                              .statistic = world.statistic,
                              .scope = "total"};
    struct job job = {.run.repeat = world.is_auto ? 0 : world.rounds, .checks = {&check, 1, 1}};
    struct notices notices = NOTICES_INIT;
    struct services services = {.job = &job, .notices = &notices};
    struct registry *registry;
    struct outcome outcome = {0};

    seed = 1;
    assert_ok(registry_open(&services, &registry));
    for (size_t i = 0; i < world.trials; i++) {
        run_trial(registry, &world, &outcome);
        notices_free(&notices);
    }
    registry_close(registry);
    print_message(
        "%-6s %-12s ratio %.4f, %2zu checks, %5.1f rounds: fail %.3f, pass %.3f; covered: "
        "ratio %.3f, median %.3f; tail named %.3f\n",
        perfrig_statistic_name(world.statistic), noise_names[world.noise], world.ratio,
        world.candidates, outcome.rounds, outcome.failed, outcome.passed, outcome.ratio_covered,
        outcome.median_covered, outcome.tail_named);
    return outcome;
}

/*
 * The hardest cases are a cost right at the tolerance, which must not fail, and one a hair above,
 * which must not pass. Coverage is allowed three standard errors of the simulation itself.
 */
static struct outcome assert_keeps_its_word(struct world world)
{
    struct outcome outcome = simulate(world);

    assert_true(outcome.failed <= 0.05);
    assert_true(outcome.ratio_covered >= 0.95 - 3 * sqrt(0.05 * 0.95 / (double)world.trials));
    /* Only tied values can tell the two apart. */
    world.ratio += 1e-4;
    assert_true((world.noise == TIED ? simulate(world) : outcome).passed <= 0.05);
    return outcome;
}

UNIT_TEST(fixed_repeats_keep_their_error_rate)
{
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++) {
        struct outcome outcome =
            assert_keeps_its_word((struct world){noise, 1, TOLERANCE, 20, false, 1000, MEDIAN});

        /* Neither too narrow, nor safe only by being uselessly wide. */
        assert_true(noise == DRIFTING || outcome.median_covered >= 0.95);
        assert_true(noise == TIED || outcome.ratio_covered < 0.975);
    }
}

UNIT_TEST(too_few_rounds_for_pairs_keep_it)
{
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++)
        assert_keeps_its_word((struct world){noise, 1, TOLERANCE, 5, false, 1000, MEDIAN});
}

UNIT_TEST(many_checks_keep_it_together)
{
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++)
        assert_keeps_its_word((struct world){noise, 10, TOLERANCE, 15, false, 200, MEDIAN});
}

UNIT_TEST(stopping_early_keeps_it)
{
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++)
        assert_keeps_its_word((struct world){noise, 1, TOLERANCE, 120, true, 400, MEDIAN});
}

UNIT_TEST(clear_cases_are_decided_early)
{
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++) {
        struct outcome worse = simulate((struct world){noise, 1, 1.2, 500, true, 100, MEDIAN});
        struct outcome same = simulate((struct world){noise, 1, 1, 2000, true, 20, MEDIAN});

        assert_true(worse.failed > 0.999 && worse.rounds < 40);
        assert_true(same.passed > 0.94 && same.failed == 0 && same.rounds < 1000);
    }
}

UNIT_TEST(means_and_percentiles_keep_it)
{
    for (enum noise noise = 0; noise <= LOGNORMAL; noise++) {
        for (enum perfrig_statistic statistic = MEAN; statistic <= P90; statistic++) {
            if (noise == NEWLY_SLOW_AT_TIMES)
                continue;
            assert_keeps_its_word((struct world){noise, 1, TOLERANCE, 40, false, 400, statistic});
            assert_keeps_its_word((struct world){noise, 1, TOLERANCE, 120, true, 100, statistic});
        }
    }
}

UNIT_TEST(a_mean_of_few_runs_can_fail_but_not_pass)
{
    struct outcome same = simulate((struct world){SLOW_AT_TIMES, 1, 1, 8, false, 1000, MEAN});

    assert_true(same.failed <= 0.025 && same.passed == 0);
    assert_true(simulate((struct world){NORMAL, 1, 1.3, 8, false, 100, MEAN}).failed > 0.99);
}

/* The slow runs raise the mean by 30 %, so this ratio puts it right at the tolerance. */
UNIT_TEST(a_tail_on_one_side_keeps_it)
{
    struct world world = {NEWLY_SLOW_AT_TIMES, 1, TOLERANCE / 1.3, 40, false, 1000, MEAN};
    struct outcome outcome = simulate(world);

    assert_true(outcome.failed <= 0.025 && outcome.passed <= 0.025);
}

UNIT_TEST(a_new_tail_is_caught_or_named)
{
    const enum noise noise = NEWLY_SLOW_AT_TIMES;
    struct outcome median = simulate((struct world){noise, 1, 1, 40, false, 200, MEDIAN});
    struct outcome p90 = simulate((struct world){noise, 1, 1, 40, false, 200, P90});

    assert_true(median.passed > 0.5 && median.passed_in_silence <= 0.03);
    assert_true(p90.passed <= 0.01);
    assert_true(simulate((struct world){noise, 1, 1, 60, false, 200, MEAN}).failed > 0.9);
    assert_true(simulate((struct world){noise, 1, 1, 500, true, 100, MEAN}).failed > 0.98);
    assert_true(simulate((struct world){noise, 1, 1, 600, false, 50, P90}).failed > 0.85);
}

UNIT_TEST(equal_programs_pass_and_seldom_have_a_tail_named)
{
    for (enum noise noise = 0; noise <= SLOW_AT_TIMES; noise++)
        assert_true(simulate((struct world){noise, 1, 1, 40, false, 200, MEDIAN}).tail_named <=
                    0.1);
    for (enum perfrig_statistic statistic = MEAN; statistic <= P90; statistic++)
        assert_true(simulate((struct world){NORMAL, 1, 1, 4000, true, 10, statistic}).passed >
                    0.89);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_repeats_keep_their_error_rate),
        cmocka_unit_test(too_few_rounds_for_pairs_keep_it),
        cmocka_unit_test(many_checks_keep_it_together),
        cmocka_unit_test(stopping_early_keeps_it),
        cmocka_unit_test(clear_cases_are_decided_early),
        cmocka_unit_test(means_and_percentiles_keep_it),
        cmocka_unit_test(a_mean_of_few_runs_can_fail_but_not_pass),
        cmocka_unit_test(a_tail_on_one_side_keeps_it),
        cmocka_unit_test(a_new_tail_is_caught_or_named),
        cmocka_unit_test(equal_programs_pass_and_seldom_have_a_tail_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
