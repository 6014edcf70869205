#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <perfrig/perfrig.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TEST(name) static void name(void **state __attribute__((unused)))
#define FAULTS "group.main.events=page-faults"

static void assert_outcome(struct perfrig_error *error, int status, const char *words)
{
    if (perfrig_error_status(error) != status || !strstr(perfrig_error_cause(error), words))
        fail_msg("expected %d \"%s\", got %d \"%s\"", status, words, perfrig_error_status(error),
                 perfrig_error_cause(error));
    perfrig_error_free(error);
}

/* Skips the test where the kernel forbids counting. */
static struct perfrig_job *run(const char *const *settings, const char *const *command, int status,
                               const char *words)
{
    struct perfrig_job *job;
    struct perfrig_error *error = perfrig_job_load(NULL, settings, command, &job);

    if (!error)
        error = perfrig_job_run(job);
    if (perfrig_error_status(error) == PERFRIG_UNAVAILABLE) {
        print_message("%s\n", perfrig_error_cause(error));
        perfrig_error_free(error);
        perfrig_job_free(job);
        skip();
    }
    assert_outcome(error, status, words);
    return job;
}

static const struct perfrig_run *first_run(const struct perfrig_job *job)
{
    return perfrig_job_results(job)->workloads[0]->runs[0];
}

TEST(a_job_runs_once)
{
    struct perfrig_job *job = run(WORDS(FAULTS, "run.repeat=2"), WORDS("true"), PERFRIG_OK, "");

    assert_int_equal(perfrig_job_results(job)->workloads[0]->run_count, 2);
    assert_string_equal(first_run(job)->counts[0]->name, "page-faults");
    assert_in_range(first_run(job)->counts[0]->integer, 10, 10000);
    assert_outcome(perfrig_job_run(job), PERFRIG_BAD_INPUT, "already run");
    perfrig_job_free(job);
}

TEST(failures_come_with_results)
{
    struct perfrig_job *job = run(WORDS(FAULTS, "check.few.assert=page-faults < 1"), WORDS("true"),
                                  PERFRIG_CHECK_FAILED, "few");

    assert_int_equal(perfrig_job_results(job)->checks[0]->verdict, PERFRIG_VERDICT_FAIL);
    perfrig_job_free(job);
    job = run(WORDS(FAULTS), WORDS("sh", "-c", "exit 7"), PERFRIG_WORKLOAD_FAILED, "7");
    assert_int_equal(first_run(job)->exit_status, 7);
    perfrig_job_free(job);
}

TEST(an_error_has_a_place_and_a_remedy)
{
    struct perfrig_job *job;
    struct perfrig_error *error = perfrig_job_load(NULL, WORDS("run.repaet=2"), NULL, &job);

    assert_null(job);
    assert_non_null(strstr(perfrig_error_place(error), "-s"));
    assert_non_null(strstr(perfrig_error_remedy(error), "repeat"));
    assert_outcome(error, PERFRIG_BAD_INPUT, "repaet");
    perfrig_job_stop(NULL);
    assert_null(perfrig_job_results(NULL));
    perfrig_job_free(NULL);
}

TEST(a_job_can_be_stopped)
{
    struct perfrig_job *job = run(WORDS(FAULTS), WORDS("true"), PERFRIG_OK, "");

    perfrig_job_free(job);
    assert_null(perfrig_job_load(NULL, WORDS(FAULTS), WORDS("sleep", "1000"), &job));
    assert_null(perfrig_job_results(job));
    perfrig_job_stop(job);
    perfrig_error_free(perfrig_job_run(job));
    assert_false(perfrig_job_results(job)->complete);
    perfrig_job_free(job);
}

struct seen {
    uint64_t samples;
    uint64_t limit;
    uint64_t time_ns;
    uint64_t mappings;
};

static int on_sample(void *context, const struct perfrig_sample *sample)
{
    struct seen *seen = context;

    assert_true(sample->time_ns >= seen->time_ns);
    seen->time_ns = sample->time_ns;
    return ++seen->samples == seen->limit;
}

static int on_record(void *context, const struct perfrig_record *record)
{
    ((struct seen *)context)->mappings += record->type == PERFRIG_RECORD_MMAP2;
    return 0;
}

static char recording[PATH_MAX];

static int make_recording_file(void **state __attribute__((unused)))
{
    snprintf(recording, sizeof(recording), "%s/library-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    return close(mkstemp(recording));
}

static int remove_recording_file(void **state __attribute__((unused)))
{
    return unlink(recording);
}

TEST(a_recording_is_walked)
{
    struct seen all = {0}, some = {.limit = 3};
    char path_setting[PATH_MAX + 32];

    assert_outcome(perfrig_perfdata_walk(recording, NULL, NULL, NULL), PERFRIG_BAD_INPUT, "");
    snprintf(path_setting, sizeof(path_setting), "sink.perfdata.path=%s", recording);

    struct perfrig_job *job =
        run(WORDS(FAULTS, "group.main.sampling=each", "sampling.each.period=1", path_setting),
            WORDS("true"), PERFRIG_OK, "");
    assert_outcome(perfrig_perfdata_walk(recording, on_sample, on_record, &all), PERFRIG_OK, "");
    assert_int_equal(all.samples, first_run(job)->counts[0]->integer);
    assert_true(all.mappings > 0);
    assert_outcome(perfrig_perfdata_walk(recording, on_sample, NULL, &some), PERFRIG_OK, "");
    assert_int_equal(some.samples, 3);
    perfrig_job_free(job);
    assert_outcome(perfrig_perfdata_walk(NULL, NULL, NULL, NULL), PERFRIG_BAD_INPUT, "NULL");
    assert_outcome(perfrig_perfdata_walk("/no/such/file", NULL, NULL, NULL), PERFRIG_BAD_INPUT,
                   "No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_runs_once),
        cmocka_unit_test(failures_come_with_results),
        cmocka_unit_test(an_error_has_a_place_and_a_remedy),
        cmocka_unit_test(a_job_can_be_stopped),
        cmocka_unit_test_setup_teardown(a_recording_is_walked, make_recording_file,
                                        remove_recording_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
