#include <linux/perf_event.h>

#include "../unit.h"
#include "records/decode.h"

#define TRAILER "44 8 8 8 44 8"

static const struct perfrig_attr attr = {
    .sample_type = DECODE_KNOWN_FIELDS,
    .read_format = PERFRIG_READ_ID | PERFRIG_READ_GROUP,
    .flags = PERFRIG_ATTR_SAMPLE_ID_ALL,
};

/*
 * Builds a body from the ABI: each digit of the shape is a number of that many bytes, and the
 * numbers count up from 1. "t" is the text "name", "b" 8 raw bytes, "z" 4 zeros, and "i" a build
 * id.
 */
static size_t build(uint8_t *bytes, bool is_big_endian, const char *shape, uint64_t number)
{
    static const struct {
        char letter;
        uint8_t size;
        char bytes[25];
    } literals[] = {
        {'t', 8, "name"},
        {'b', 8, "rawbytes"},
        {'z', 4, ""},
        {'i', 24, "\024\0\0\0abcdefghijklmnopqrst"},
    };
    size_t size = 0;

    for (; *shape; shape++) {
        size_t width = strchr("248", *shape) ? (size_t)(*shape - '0') : 0;

        for (size_t i = 0; i < width; i++)
            bytes[size++] = (uint8_t)(number >> 8 * (is_big_endian ? width - 1 - i : i));
        number += width != 0;
        for (size_t i = 0; i < ARRAY_LENGTH(literals); i++)
            if (*shape == literals[i].letter) {
                memcpy(bytes + size, literals[i].bytes, literals[i].size);
                size += literals[i].size;
            }
    }
    return size;
}

/* Decodes it, checks the trailer, and checks that encoding gives the same bytes. */
static struct perfrig_record read_back(bool is_big_endian, uint8_t type, uint16_t misc,
                                       const char *shape)
{
    static uint64_t scratch[DECODE_SCRATCH_WORDS(256)];
    static uint8_t bytes[256], again[256];
    bool is_swapped = is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    struct layout layout = layout_of(&attr, NULL, is_swapped);
    struct perfrig_record record;
    size_t size = 8 + build(bytes + 8, is_big_endian, shape, 1);

    size += build(bytes + size, is_big_endian, TRAILER, 101);
    build(bytes + size - 12, is_big_endian, "4", 0);  /* reserved */
    build(bytes + size - 8, is_big_endian, "8", 104); /* the id again */
    build(bytes, is_big_endian, "4", type);
    build(bytes + 4, is_big_endian, "2", misc);
    build(bytes + 6, is_big_endian, "2", 8 + layout.trailer_size - 1U);
    assert_false(decode_record(&layout, bytes, &(uint64_t *){scratch}, &record));

    build(bytes + 6, is_big_endian, "2", size);
    assert_true(decode_record(&layout, bytes, &(uint64_t *){scratch}, &record));
    assert_true(record.type == type && record.misc == misc);
    assert_true(record.pid == 101 && record.tid == 102 && record.time_ns == 103);
    assert_true(record.id == 104 && record.stream_id == 105 && record.cpu == 106);
    assert_int_equal(layout_peek_time(&layout, bytes), 103);
    assert_int_equal(encode_record(&attr, is_swapped, &record, again, sizeof(again)), size);
    assert_memory_equal(again, bytes, size);
    assert_int_equal(encode_record(&attr, is_swapped, &record, again, size - 1), 0);
    return record;
}

/* The condition speaks of the body as `r`. */
#define CHECK(type, misc, shape, member, condition)                                                \
    for (int order = 0; order < 2; order++) {                                                      \
        __auto_type r = read_back(order, PERFRIG_RECORD_##type, misc, shape).as.member;            \
        assert_true(condition);                                                                    \
    }

UNIT_TEST(mappings)
{
    CHECK(MMAP, 1, "44 888 t", mapping,
          r.pid == 1 && r.tid == 2 && r.start == 3 && r.length == 4 && r.file_offset == 5 &&
              !strcmp(r.path, "name"));
    CHECK(MMAP2, 2, "44 888 44 88 44 t", mapping,
          r.file_offset == 5 && r.major == 6 && r.minor == 7 && r.inode == 8 &&
              r.inode_generation == 9 && r.protection == 10 && r.flags == 11 &&
              !strcmp(r.path, "name") && !r.build_id_length);
    CHECK(MMAP2, PERFRIG_MISC_MMAP_BUILD_ID, "44 888 i 44 t", mapping,
          r.build_id_length == 20 && !memcmp(r.build_id, "abcdefghijklmnopqrst", 20) &&
              r.protection == 6 && !r.inode);
}

UNIT_TEST(tasks)
{
    CHECK(COMM, 0, "44 t", comm, r.pid == 1 && r.tid == 2 && !strcmp(r.name, "name"));
    CHECK(FORK, 0, "4444 8", task,
          r.pid == 1 && r.parent_pid == 2 && r.tid == 3 && r.parent_tid == 4 && r.time_ns == 5);
    CHECK(EXIT, 0, "4444 8", task, r.tid == 3 && r.time_ns == 5);
    CHECK(SWITCH, PERFRIG_MISC_SWITCH_OUT, "", thread, !r.pid);
    CHECK(SWITCH_CPU_WIDE, 0, "44", thread, r.pid == 1 && r.tid == 2);
    CHECK(NAMESPACES, 0, "44 8 88 88 88", namespaces,
          r.tid == 2 && r.count == 3 && r.links[0] == 4 && r.links[5] == 9);
    CHECK(CGROUP, 0, "8 t", cgroup, r.id == 1 && !strcmp(r.path, "name"));
}

UNIT_TEST(losses_and_readings)
{
    CHECK(LOST, 0, "88", lost, r.id == 1 && r.count == 2);
    CHECK(LOST_SAMPLES, 0, "8", lost, r.id == 104 && r.count == 1);
    CHECK(THROTTLE, 0, "888", throttle, r.time_ns == 1 && r.id == 2 && r.stream_id == 3);
    CHECK(UNTHROTTLE, 0, "888", throttle, r.time_ns == 1 && r.stream_id == 3);
    CHECK(READ, 0, "44 8 88 88 88", read,
          r.tid == 2 && r.value_count == 3 && r.values[2].total == 8 && r.values[2].id == 9);
    CHECK(CALLCHAIN_DEFERRED, 0, "88 88", deferred,
          r.cookie == 1 && r.count == 2 && r.addresses[1] == 4);
}

UNIT_TEST(traces_and_kernel_code)
{
    CHECK(AUX, 0, "888", aux, r.offset == 1 && r.size == 2 && r.flags == 3);
    CHECK(ITRACE_START, 0, "44", thread, r.pid == 1 && r.tid == 2);
    CHECK(AUX_OUTPUT_HW_ID, 0, "8", hw_id, r == 1);
    CHECK(KSYMBOL, 0, "8 4 22 t", ksymbol,
          r.address == 1 && r.length == 2 && r.type == 3 && r.flags == 4 &&
              !strcmp(r.name, "name"));
    CHECK(BPF_EVENT, 0, "22 4 b", bpf,
          r.type == 1 && r.flags == 2 && r.id == 3 && !memcmp(r.tag, "rawbytes", 8));
    CHECK(TEXT_POKE, 0, "8 22 t z", text_poke,
          r.address == 1 && r.old_length == 2 && r.new_length == 3 && !strcmp(r.bytes, "name"));
}

UNIT_TEST(a_name_must_end_inside_its_record)
{
    const struct perfrig_attr plain = {0};
    struct layout layout = layout_of(&plain, NULL, false);
    struct {
        struct record_header header;
        char body[16];
    } comm = {{PERFRIG_RECORD_COMM, 0, sizeof(comm)}, "pid tid noending"};
    struct perfrig_record record;

    assert_false(decode_record(&layout, &comm, NULL, &record));
    comm.body[15] = '\0';
    assert_true(decode_record(&layout, &comm, NULL, &record));
}

UNIT_TEST(attrs_match_the_kernel_header)
{
    struct perf_event_attr kernel = {
        .type = 4,
        .size = PERF_ATTR_SIZE_VER5,
        .config2 = 6,
        .exclude_kernel = 1,
        .precise_ip = 3,
        .write_backward = 1,
        .clockid = 7,
        .sample_regs_intr = 8,
        .sample_max_stack = 9,
    };
    struct perfrig_attr ours, again;
    uint8_t swapped[sizeof(ours)];

    decode_attr(&kernel, kernel.size, false, &ours);
    assert_true(ours.type == 4 && ours.config2 == 6 && ours.clockid == 7);
    assert_true(ours.sample_regs_intr == 8 && ours.sample_max_stack == 9);
    assert_int_equal(ours.flags, PERFRIG_ATTR_EXCLUDE_KERNEL | PERFRIG_ATTR_PRECISE_MASK |
                                     PERFRIG_ATTR_WRITE_BACKWARD);
    assert_int_equal(encode_attr(&ours, true, swapped, sizeof(swapped)), kernel.size);
    decode_attr(swapped, kernel.size, true, &again);
    assert_memory_equal(&again, &ours, sizeof(ours));
}

UNIT_TEST(data_sources_in_words)
{
    static const struct perfrig_data_source unknown;
    struct perfrig_data_source words;

    describe_data_source(0x1e05080021, &words);
    assert_memory_equal(&words, &unknown, sizeof(words));

    describe_data_source(PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L3) |
                             PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(LOCK, LOCKED) |
                             PERF_MEM_S(TLB, MISS) | PERF_MEM_S(TLB, WK),
                         &words);
    assert_string_equal(words.operation, "load");
    assert_string_equal(words.level, "L3");
    assert_string_equal(words.result, "hit");
    assert_string_equal(words.snoop, "hitm");
    assert_string_equal(words.lock, "locked");
    assert_string_equal(words.tlb, "walker miss");

    describe_data_source(PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVLNUM, RAM) |
                             PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(SNOOPX, FWD) |
                             UINT64_C(3) << 43 | UINT64_C(2) << 40,
                         &words);
    assert_string_equal(words.level, "remote RAM");
    assert_string_equal(words.snoop, "forward");
    assert_string_equal(words.hops, "socket");
    assert_string_equal(words.blocked, "data");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings),
        cmocka_unit_test(tasks),
        cmocka_unit_test(losses_and_readings),
        cmocka_unit_test(traces_and_kernel_code),
        cmocka_unit_test(a_name_must_end_inside_its_record),
        cmocka_unit_test(attrs_match_the_kernel_header),
        cmocka_unit_test(data_sources_in_words),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
