#include "../unit.h"

#include <linux/perf_event.h>
#include <pthread.h>

#include "measure/counters/ring.h"
#include "measure/sampling/budget.h"

#define RING_WORDS 64
#define RECORD_COUNT 20000

/* Plays the kernel's side. Record n has 2 to 8 words: its header, then n in each of the others. */
struct kernel {
    struct perf_event_mmap_page page;
    uint64_t words[RING_WORDS];
    struct ring ring;
};

static size_t words_of(uint64_t number)
{
    return 2 + number * 5 % 7;
}

static void set_up(struct kernel *kernel)
{
    *kernel = (struct kernel){0};
    kernel->ring = (struct ring){&kernel->page, (char *)kernel->words, sizeof(kernel->words), 0};
}

static void write_at(struct kernel *kernel, uint64_t position, uint64_t number)
{
    struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, (uint16_t)(words_of(number) * 8)};

    memcpy(&kernel->words[position / 8 % RING_WORDS], &header, sizeof(header));
    for (size_t i = 1; i < words_of(number); i++)
        kernel->words[(position / 8 + i) % RING_WORDS] = number;
}

static size_t check_record(const void *bytes, size_t available, uint64_t number)
{
    size_t size = ring_record_size(bytes, available);

    assert_int_equal(size, words_of(number) * 8);
    for (size_t at = 8; at < size; at += 8)
        assert_memory_equal((const char *)bytes + at, &number, 8);
    return size;
}

static void *write_forward(void *context)
{
    struct kernel *kernel = context;
    uint64_t head = 0;

    for (uint64_t number = 0; number < RECORD_COUNT; number++) {
        uint64_t end = head + words_of(number) * 8;

        while (end - __atomic_load_n(&kernel->page.data_tail, __ATOMIC_ACQUIRE) >
               sizeof(kernel->words))
            usleep(1);
        write_at(kernel, head, number);
        __atomic_store_n(&kernel->page.data_head, head = end, __ATOMIC_RELEASE);
    }
    return NULL;
}

UNIT_TEST(a_forward_ring_gives_every_record_whole_while_it_is_written)
{
    struct kernel kernel;
    pthread_t writer;
    char bytes[sizeof(kernel.words)];

    set_up(&kernel);
    assert_int_equal(pthread_create(&writer, NULL, write_forward, &kernel), 0);
    for (uint64_t number = 0; number < RECORD_COUNT;) {
        size_t size = ring_waiting(&kernel.ring);

        ring_take(&kernel.ring, bytes, size);
        for (size_t at = 0; at < size; number++)
            at += check_record(bytes + at, size - at, number);
        if (!size)
            usleep(1);
    }
    pthread_join(writer, NULL);
}

UNIT_TEST(a_backward_ring_gives_the_newest_whole_records_once)
{
    struct kernel kernel;
    uint64_t seed = 2, next = 0;

    set_up(&kernel);
    for (int dump = 0; dump < 2000; dump++) {
        struct buffer records = {0};
        uint64_t first = next;

        for (uint64_t count = unit_random(&seed) % 25; count > 0; count--, next++)
            write_at(&kernel, kernel.page.data_head -= words_of(next) * 8, next);

        bool has_gap = ring_copy_newest(&kernel.ring, &records);
        uint64_t oldest = next;
        for (size_t at = 0; at < records.length;)
            at += check_record(records.data + at, records.length - at, --oldest);
        assert_true(oldest >= first);
        assert_int_equal(has_gap, oldest > first);
        if (has_gap)
            assert_true(records.length + words_of(oldest - 1) * 8 > sizeof(kernel.words));
        buffer_free(&records);
    }
}

static size_t offer(struct budget *budget, uint32_t type, size_t count)
{
    struct perf_event_header records[500];

    for (size_t i = 0; i < count; i++)
        records[i] = (struct perf_event_header){type, 0, sizeof(*records)};
    return budget_admit(budget, (char *)records, count * sizeof(*records)) / sizeof(*records);
}

UNIT_TEST(no_second_exceeds_a_budget_and_losses_halve_it)
{
    struct budget budget = budget_start(1000, 0);
    size_t admitted[1000], second = 0, total = 0;
    uint64_t seed = 3, tick;

    for (tick = 0; tick < 1000; tick++) {
        budget_fill(&budget, (tick + 1) * 10000000);
        admitted[tick] =
            offer(&budget, PERF_RECORD_SAMPLE, budget.is_held ? 0 : unit_random(&seed) % 500);
        second += admitted[tick] - (tick >= 100 ? admitted[tick - 100] : 0);
        total += admitted[tick];
        assert_in_range(second, 0, 1000);
    }
    assert_in_range(total, 8500, 9000);

    assert_int_equal(offer(&budget, PERF_RECORD_LOST, 1), 1);
    budget_fill(&budget, (tick + 100) * 10000000);
    assert_int_equal(offer(&budget, PERF_RECORD_SAMPLE, 500), 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forward_ring_gives_every_record_whole_while_it_is_written),
        cmocka_unit_test(a_backward_ring_gives_the_newest_whole_records_once),
        cmocka_unit_test(no_second_exceeds_a_budget_and_losses_halve_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
