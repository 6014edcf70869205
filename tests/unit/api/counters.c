#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <perfrig/perfrig.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TEST(name) static void name(void **state __attribute__((unused)))
#define PAGES 10000
#define THREADS 8

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#define A_FEW 100
#else
#define SANITIZED false
#define A_FEW 3
#endif

static long allocations, failing_allocation;

#if !SANITIZED
void *__libc_malloc(size_t size);               // NOLINT
void *__libc_calloc(size_t count, size_t size); // NOLINT
void *__libc_realloc(void *old, size_t size);   // NOLINT

static bool may_allocate(void)
{
    if (__atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED) != failing_allocation)
        return true;
    errno = ENOMEM;
    return false;
}

void *malloc(size_t size)
{
    return may_allocate() ? __libc_malloc(size) : NULL;
}

void *calloc(size_t nmemb, size_t size)
{
    return may_allocate() ? __libc_calloc(nmemb, size) : NULL;
}

void *realloc(void *ptr, size_t size)
{
    return may_allocate() ? __libc_realloc(ptr, size) : NULL;
}
#endif

/* One way for each of the library's two ways of reading: a sum of two counters takes the slower. */
static const char *const *const both_ways[] = {
    WORDS("group.g.events=page-faults,task-clock"),
    WORDS("group.g.events=faults/handled/,task-clock", "run.plugin_path=" EXAMPLES),
};
#define FOR_BOTH_WAYS(each)                                                                        \
    for (const char *const *const *each = both_ways; each < both_ways + 2; each++)

static void assert_outcome(struct perfrig_error *error, int status, const char *words)
{
    if (perfrig_error_status(error) != status || !strstr(perfrig_error_cause(error), words))
        fail_msg("expected %d \"%s\", got %d \"%s\"", status, words, perfrig_error_status(error),
                 perfrig_error_cause(error));
    perfrig_error_free(error);
}

static void must(struct perfrig_error *error)
{
    assert_outcome(error, PERFRIG_OK, "");
}

/* Skips the test where the kernel forbids counting. */
static struct perfrig_counters *open_with(const char *const *settings)
{
    struct perfrig_counters *counters;
    struct perfrig_error *error = perfrig_counters_open("page-faults", &counters);

    perfrig_counters_free(counters);
    if (perfrig_error_status(error) == PERFRIG_UNAVAILABLE) {
        print_message("%s\n", perfrig_error_cause(error));
        perfrig_error_free(error);
        skip();
    }
    must(error);
    must(perfrig_counters_open_with(NULL, settings, &counters));
    return counters;
}

static __attribute__((no_sanitize("address", "thread"))) void touch(size_t pages)
{
    size_t step = (size_t)getpagesize(), size = pages * step;
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(bytes, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < size; i += step)
        ((volatile char *)bytes)[i] = 1;
    munmap(bytes, size);
}

static const struct perfrig_count *read_one(struct perfrig_counters *counters, size_t index)
{
    const struct perfrig_count *const *counts;
    size_t count;

    must(perfrig_counters_read(counters, &counts, &count));
    assert_true(index < count);
    return counts[index];
}

static void assert_faults(struct perfrig_counters *counters, uint64_t pages)
{
    const struct perfrig_count *count = read_one(counters, 0);

    assert_in_range(count->integer, pages, pages + A_FEW);
    assert_true(count->value == (double)count->integer && count->flags & PERFRIG_COUNT_INTEGER);
    assert_true(count->status == PERFRIG_COUNTED && !count->reason && count->running_ns);
}

TEST(counts_from_start_to_stop)
{
    FOR_BOTH_WAYS(settings)
    {
        struct perfrig_counters *counters = open_with(*settings);

        touch(500);
        assert_int_equal(read_one(counters, 0)->status, PERFRIG_NOT_COUNTED);
        assert_true(isnan(read_one(counters, 0)->value) && read_one(counters, 0)->reason);
        must(perfrig_counters_start(counters));
        touch(1000);
        assert_faults(counters, 1000);
        touch(PAGES - 1000);
        must(perfrig_counters_stop(counters));
        touch(500);
        must(perfrig_counters_stop(counters));
        assert_faults(counters, PAGES);
        assert_string_equal(read_one(counters, 1)->unit, "ns");

        must(perfrig_counters_start(counters));
        touch(500);
        must(perfrig_counters_start(counters));
        touch(200);
        assert_faults(counters, 200);
        perfrig_counters_free(counters);
    }
}

static pthread_barrier_t barrier;

static void *count_own_pages(void *pages)
{
    struct perfrig_counters *counters;

    pthread_barrier_wait(&barrier);
    struct perfrig_error *error = perfrig_counters_open("page-faults", &counters);
    pthread_barrier_wait(&barrier);
    perfrig_error_free(error ?: perfrig_counters_start(counters));
    touch(*(size_t *)pages);
    perfrig_error_free(perfrig_counters_stop(counters));
    return counters;
}

TEST(each_thread_counts_itself_alone)
{
    struct perfrig_counters *starter = open_with(both_ways[0]);
    pthread_t threads[THREADS];
    size_t pages[THREADS];

    must(perfrig_counters_start(starter));
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        pages[i] = PAGES + 200 * i;
        assert_int_equal(pthread_create(&threads[i], NULL, count_own_pages, &pages[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        void *counters;

        pthread_join(threads[i], &counters);
        assert_faults(counters, pages[i]);
        perfrig_counters_free(counters);
    }
    assert_true(read_one(starter, 0)->integer < PAGES / 2);
    perfrig_counters_free(starter);
}

static void *open_and_start(void *settings)
{
    struct perfrig_counters *counters;

    perfrig_error_free(perfrig_counters_open_with(NULL, settings, &counters)
                           ?: perfrig_counters_start(counters));
    touch(1000);
    return counters;
}

TEST(an_ended_thread_can_be_read_but_not_started)
{
    FOR_BOTH_WAYS(settings)
    {
        pthread_t thread;
        void *counters;

        perfrig_counters_free(open_with(*settings));
        assert_int_equal(pthread_create(&thread, NULL, open_and_start, (void *)*settings), 0);
        pthread_join(thread, &counters);
        assert_in_range(read_one(counters, 0)->integer, 1000, PAGES);
        assert_outcome(perfrig_counters_start(counters), PERFRIG_BAD_INPUT, "has ended");
        assert_int_equal(read_one(counters, 0)->status, PERFRIG_NOT_COUNTED);
        perfrig_counters_free(counters);
    }
}

static bool child_counts_apart(struct perfrig_counters *inherited)
{
    struct perfrig_error *refusal = perfrig_counters_stop(inherited);
    const struct perfrig_count *const *counts;
    struct perfrig_counters *own;
    size_t count;

    if (!strstr(perfrig_error_cause(refusal), "parent process") ||
        !perfrig_counters_read(inherited, &counts, &count) || count)
        return false;
    perfrig_counters_free(inherited);
    if (perfrig_counters_open("page-faults", &own) || perfrig_counters_start(own))
        return false;
    touch(PAGES);
    return !perfrig_counters_read(own, &counts, &count) && counts[0]->integer - PAGES <= A_FEW;
}

TEST(a_child_cannot_disturb_its_parent)
{
    struct perfrig_counters *counters = open_with(both_ways[0]);
    int status;

    must(perfrig_counters_start(counters));
    pid_t child = fork();
    if (!child)
        _exit(!child_counts_apart(counters));
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    touch(1000);
    assert_in_range(read_one(counters, 0)->integer, 1000, PAGES / 2);
    perfrig_counters_free(counters);
}

TEST(metrics_and_absent_events)
{
    struct perfrig_counters *counters = open_with(
        WORDS("group.g.events=f", "event.f.spec=software/config=999/ | page-faults",
              "group.h.events=a", "event.a.spec=software/config=999/", "group.h.required=no",
              "metric.twice.expr=2 * f", "metric.none.expr=a + f", "metric.time.expr=seconds"));
    const struct perfrig_metric *const *metrics;
    size_t count;

    /* A busy machine can hold up a reading for so long that the time is withheld. */
    for (int attempt = 0; attempt < 100; attempt++) {
        must(perfrig_counters_start(counters));
        touch(1000);
        usleep(10000);
        must(perfrig_counters_stop(counters));
        if (!(read_one(counters, 0)->flags & PERFRIG_COUNT_UNTIMED))
            break;
    }
    assert_faults(counters, 1000);
    assert_int_equal(read_one(counters, 1)->status, PERFRIG_UNSUPPORTED);
    assert_true(isnan(read_one(counters, 1)->value) && read_one(counters, 1)->reason);
    must(perfrig_counters_metrics(counters, &metrics, &count));
    assert_int_equal(count, 3);
    assert_true(metrics[0]->value == 2 * read_one(counters, 0)->value);
    assert_true(isnan(metrics[1]->value) && metrics[1]->reason);
    assert_true(metrics[2]->value >= 0.01 && metrics[2]->value < 300);
    perfrig_counters_free(counters);
}

TEST(what_cannot_be_opened)
{
    struct perfrig_counters *counters = NULL;

    assert_outcome(perfrig_counters_open("page-faults,", &counters), 2, "missing");
    assert_outcome(perfrig_counters_open("software/config=999/", &counters), 3, "cannot measure");
    assert_outcome(perfrig_counters_open("page-faults:S", &counters), 2, "cannot take samples");
    assert_outcome(perfrig_counters_open_with(NULL, WORDS("run.repeat=3"), &counters), 2,
                   "'run.repeat' is no setting");
    assert_null(counters);
    assert_outcome(perfrig_counters_start(NULL), 2, "NULL");
}

TEST(a_read_allocates_nothing)
{
    if (SANITIZED)
        skip();
    FOR_BOTH_WAYS(settings)
    {
        long at_first = allocations;
        struct perfrig_counters *counters = open_with(*settings);
        long when_open = allocations;

        must(perfrig_counters_start(counters));
        read_one(counters, 0);
        must(perfrig_counters_stop(counters));
        assert_true(when_open > at_first && allocations == when_open);
        perfrig_counters_free(counters);
    }
}

static size_t descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;

    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

/* Fails each allocation of a call in turn. The call checks whatever it gives without an error. */
static void sweep(struct perfrig_error *(*call)(void))
{
    size_t before = descriptors();

    must(call());
    for (long nth = 1, is_reached = !SANITIZED; is_reached; nth++) {
        failing_allocation = allocations + nth;
        perfrig_error_free(call());
        is_reached = allocations >= failing_allocation;
        failing_allocation = 0;
    }
    assert_int_equal(descriptors(), before);
}

static struct perfrig_error *count_some_pages(void)
{
    struct perfrig_counters *counters;
    struct perfrig_error *error = perfrig_counters_open("page-faults,task-clock", &counters);

    if (error)
        return error;
    must(perfrig_counters_start(counters));
    touch(10);
    assert_faults(counters, 10);
    perfrig_counters_free(counters);
    return NULL;
}

TEST(counters_without_memory)
{
    perfrig_counters_free(open_with(both_ways[0]));
    sweep(count_some_pages);
}

TEST(a_large_callers_memory_is_not_the_workloads_peak)
{
    size_t size = 64 << 20;
    char *ballast = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    perfrig_counters_free(open_with(both_ways[0]));
    memset(ballast, 1, size);
    /* A sanitizer makes this process too large for a workload to outgrow. */
    for (int is_larger = 0; is_larger <= !SANITIZED; is_larger++) {
        struct perfrig_job *job;

        must(perfrig_job_load_with_events(NULL, "page-faults", NULL,
                                          WORDS(TOUCH_PAGES, is_larger ? "40000" : "1"), &job));
        must(perfrig_job_run(job));

        const struct perfrig_run *run = perfrig_job_results(job)->workloads[0]->runs[0];
        if (is_larger)
            assert_true(run->max_rss_bytes >= 40000 * (uint64_t)getpagesize());
        else
            assert_non_null(strstr(run->max_rss_reason ?: "", "program that ran the job"));
        perfrig_job_free(job);
    }
    munmap(ballast, size);
}

static uint64_t recorded;

static struct perfrig_error *load_columns(void)
{
    const struct perfrig_columns *columns;
    struct perfrig_error *error = perfrig_columns_load("perf.data", NULL, &columns);

    if (!error) {
        assert_true(columns->row_count == recorded && columns->totals->count == recorded);
        assert_string_equal(columns->columns[1]->labels[0], "page-faults:uS");
    }
    perfrig_columns_free(columns);
    return error;
}

static struct perfrig_error *load_results(void)
{
    const struct perfrig_results *results;
    struct perfrig_error *error = perfrig_results_load("results.json", NULL, &results);

    if (!error) {
        assert_int_equal(results->workloads[0]->runs[0]->samples->count, recorded);
        assert_int_equal(results->checks[0]->verdict, PERFRIG_VERDICT_FAIL);
    }
    perfrig_results_free(results);
    return error;
}

static int count_in_main(void *seen, const struct perfrig_sample *sample, const char *comm,
                         const struct perfrig_frame *frames, size_t count)
{
    (void)sample;
    for (size_t i = 0; i < count; i++)
        if (frames[i].symbol->name && !strcmp(frames[i].symbol->name, "main"))
            *(int *)seen += !strcmp(comm, "touch-pages");
    return *(int *)seen == 300;
}

TEST(reading_what_a_job_wrote)
{
    char folder[] = "/tmp/perfrig-api-XXXXXX";
    const struct perfrig_columns *columns;
    const struct perfrig_results *results;
    struct perfrig_job *job;
    int seen = 0;

    perfrig_counters_free(open_with(both_ways[0]));
    assert_true(mkdtemp(folder) && !chdir(folder));
    must(perfrig_job_load_with_events(
        NULL, "page-faults:uS",
        WORDS("sampling.period=1", "sampling.callchain=fp", "sink.perfdata.path=perf.data",
              "sink.json.path=results.json", "check.never.assert=wall_time < 0"),
        WORDS(TOUCH_PAGES, "400"), &job));
    assert_outcome(perfrig_job_run(job), PERFRIG_CHECK_FAILED, "");
    recorded = perfrig_job_results(job)->workloads[0]->runs[0]->samples->count;
    perfrig_job_free(job);

    must(perfrig_perfdata_walk_stacks("perf.data", NULL, count_in_main, &seen));
    assert_int_equal(seen, 300);
    sweep(load_results);
    sweep(load_columns);
    assert_int_equal(truncate("results.json", 100) || truncate("perf.data", 5000), 0);
    assert_outcome(perfrig_results_load("results.json", NULL, &results), 2, "");
    assert_outcome(perfrig_columns_load("perf.data", NULL, &columns), 2, "");
    assert_true(!results && !columns);
    assert_int_equal(unlink("perf.data") || unlink("results.json") || chdir("/") || rmdir(folder),
                     0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_from_start_to_stop),
        cmocka_unit_test(each_thread_counts_itself_alone),
        cmocka_unit_test(an_ended_thread_can_be_read_but_not_started),
        cmocka_unit_test(a_child_cannot_disturb_its_parent),
        cmocka_unit_test(metrics_and_absent_events),
        cmocka_unit_test(what_cannot_be_opened),
        cmocka_unit_test(a_read_allocates_nothing),
        cmocka_unit_test(counters_without_memory),
        cmocka_unit_test(a_large_callers_memory_is_not_the_workloads_peak),
        cmocka_unit_test(reading_what_a_job_wrote),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
