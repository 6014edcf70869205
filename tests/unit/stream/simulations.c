/* Seeded jobs with made-up timings, through the real stream: are the stated error rates kept? */
#include "../unit.h"

#include <math.h>
#include <stdio.h>

#include "stream/stream.h"

#define MOST_WORKLOADS 11
#define TOLERANCE 1.02

enum noise {
    NORMAL,
    HEAVY_TAILED,
    DRIFTING,
    TIED,
    NOISE_COUNT
};

static const char *const noise_names[] = {"normal", "heavy-tailed", "drifting", "tied"};

struct world {
    enum noise noise;
    size_t candidates; /* workloads beside the baseline */
    double ratio;      /* their true cost over its */
    size_t rounds;     /* at most, with is_auto */
    bool is_auto;
    size_t trials;
};

struct outcome {
    double failed; /* shares of the trials */
    double passed;
    double ratio_covered;
    double median_covered;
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
static double draw(enum noise noise, double *drift)
{
    switch (noise) {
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
            .wall_ns = llround(draw(world->noise, drift) * (order[i] ? world->ratio : 1)),
        };

        assert_ok(stream_begin_run(stream, &run, NULL));
        assert_ok(stream_end_run(stream, &run));
    }
}

static void tally(const struct world *world, const struct perfrig_results *results,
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
    tally(world, stream_results(stream), outcome);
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
    print_message("%-12s ratio %.4f, %2zu checks, %5.1f rounds: fail %.3f, pass %.3f; covered: "
                  "ratio %.3f, median %.3f\n",
                  noise_names[world.noise], world.ratio, world.candidates, outcome.rounds,
                  outcome.failed, outcome.passed, outcome.ratio_covered, outcome.median_covered);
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
            assert_keeps_its_word((struct world){noise, 1, TOLERANCE, 20, false, 1000});

        /* Neither too narrow, nor safe only by being uselessly wide. */
        assert_true(noise == DRIFTING || outcome.median_covered >= 0.95);
        assert_true(noise == TIED || outcome.ratio_covered < 0.975);
    }
}

UNIT_TEST(too_few_rounds_for_pairs_keep_it)
{
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++)
        assert_keeps_its_word((struct world){noise, 1, TOLERANCE, 5, false, 1000});
}

UNIT_TEST(many_checks_keep_it_together)
{
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++)
        assert_keeps_its_word((struct world){noise, 10, TOLERANCE, 15, false, 200});
}

UNIT_TEST(stopping_early_keeps_it)
{
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++)
        assert_keeps_its_word((struct world){noise, 1, TOLERANCE, 120, true, 400});
}

UNIT_TEST(clear_cases_are_decided_early)
{
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++) {
        struct outcome worse = simulate((struct world){noise, 1, 1.2, 500, true, 100});
        struct outcome same = simulate((struct world){noise, 1, 1, 2000, true, 20});

        assert_true(worse.failed > 0.999 && worse.rounds < 40);
        assert_true(same.passed > 0.94 && same.failed == 0 && same.rounds < 1000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_repeats_keep_their_error_rate),
        cmocka_unit_test(too_few_rounds_for_pairs_keep_it),
        cmocka_unit_test(many_checks_keep_it_together),
        cmocka_unit_test(stopping_early_keeps_it),
        cmocka_unit_test(clear_cases_are_decided_early),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
