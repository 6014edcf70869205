#include <linux/perf_event.h>

#include "../unit.h"
#include "records/decode.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
#define FIELD(name) PERFRIG_FIELD_##name

static uint64_t scratch[DECODE_SCRATCH_WORDS(PERFRIG_RECORD_MAX_SIZE)];

/* Both ways of checking a sample must agree. */
static bool decode(const struct layout *layout, const void *bytes, struct perfrig_sample *sample)
{
    size_t size = record_header_at(bytes, layout->is_swapped).size;
    struct sample_digest digest = {0};
    bool is_digested = digest_sample(layout, bytes, size, scratch, &digest);
    uint64_t *next = scratch;

    assert_int_equal(decode_sample(layout, bytes, &next, sample), is_digested);
    assert_true((size_t)(next - scratch) <= DECODE_SCRATCH_WORDS(size));
    if (is_digested) {
        assert_int_equal(digest.time_ns, sample->time_ns);
        assert_int_equal(digest.period, sample->period);
        assert_int_equal(layout_peek_time(layout, bytes), sample->time_ns);
    }
    return is_digested;
}

/* A random sample with everything, and what its arrays point to. */
struct example {
    struct perfrig_attr attr;
    struct perfrig_sample sample;
    struct perfrig_value values[4];
    struct perfrig_branch branches[4];
    uint64_t words[200];
};

static void make_example(struct example *example, uint64_t fields, uint64_t *seed)
{
    struct perfrig_sample *sample = &example->sample;
    struct perfrig_attr *attr = &example->attr;

    for (size_t i = 0; i < sizeof(*example); i++)
        ((uint8_t *)example)[i] = (uint8_t)unit_random(seed);
    attr->sample_type = fields;
    attr->read_format &= DECODE_KNOWN_READ_FORMAT;
    sample->misc &= UINT16_MAX;
    sample->values = example->values;
    sample->value_count = attr->read_format & PERFRIG_READ_GROUP ? sample->value_count % 5 : 1;
    sample->callchain = example->words;
    sample->callchain_length %= 20;
    sample->raw = example->words + 1;
    sample->raw_size = sample->raw_size % 8 * 8 + 4;
    sample->branches = example->branches;
    sample->branch_count %= 5;
    sample->branch_counters =
        attr->branch_sample_type & BRANCH_COUNTERS ? example->words + 2 : NULL;
    sample->regs_user = (struct perfrig_registers){unit_random(seed) % 3, attr->sample_regs_user,
                                                   example->words + 3};
    sample->regs_intr = (struct perfrig_registers){unit_random(seed) % 3, attr->sample_regs_intr,
                                                   example->words + 70};
    sample->stack_user = example->words + 4;
    sample->stack_user_size = sample->stack_user_size % 6 * 8;
    sample->stack_user_valid %= sample->stack_user_size + 1;
    sample->weight &= fields & FIELD(WEIGHT_STRUCT) ? UINT32_MAX : UINT64_MAX;
    sample->p_stage_cyc = 0;
    sample->aux = example->words + 5;
    sample->aux_size = sample->aux_size % 4 * 8;
}

static size_t register_words(const struct perfrig_registers *registers)
{
    return registers->abi ? (size_t)__builtin_popcountll(registers->mask) : 0;
}

static size_t size_by_the_abi(const struct example *example)
{
    const struct perfrig_sample *sample = &example->sample;
    uint64_t fields = example->attr.sample_type, format = example->attr.read_format;
    uint64_t branch_type = example->attr.branch_sample_type;
    size_t words = 1 + (size_t)__builtin_popcountll(fields);

    if (fields & FIELD(READ))
        words +=
            !!(format & PERFRIG_READ_TIME_ENABLED) + !!(format & PERFRIG_READ_TIME_RUNNING) +
            sample->value_count * (!!(format & PERFRIG_READ_GROUP) + !!(format & PERFRIG_READ_ID) +
                                   !!(format & PERFRIG_READ_LOST));
    words += fields & FIELD(CALLCHAIN) ? sample->callchain_length : 0;
    words += fields & FIELD(RAW) ? sample->raw_size / 8 : 0;
    if (fields & FIELD(BRANCH_STACK))
        words += !!(branch_type & BRANCH_HW_INDEX) +
                 sample->branch_count * (branch_type & BRANCH_COUNTERS ? 4 : 3);
    words += fields & FIELD(REGS_USER) ? register_words(&sample->regs_user) : 0;
    words += fields & FIELD(REGS_INTR) ? register_words(&sample->regs_intr) : 0;
    if (fields & FIELD(STACK_USER) && sample->stack_user_size)
        words += sample->stack_user_size / 8 + 1;
    words += fields & FIELD(AUX) ? sample->aux_size / 8 : 0;
    return 8 * words;
}

#define SAME(present, member) assert_int_equal(got->member, (present) ? wanted->member : 0)
#define SAME_ARRAY(member, size)                                                                   \
    do {                                                                                           \
        if ((size) > 0)                                                                            \
            assert_memory_equal(got->member, wanted->member, size);                                \
    } while (0)

static void assert_same_reading(const struct perfrig_sample *got,
                                const struct perfrig_sample *wanted, uint64_t format)
{
    SAME(format & PERFRIG_READ_TIME_ENABLED, enabled_ns);
    SAME(format & PERFRIG_READ_TIME_RUNNING, running_ns);
    for (size_t i = 0; i < got->value_count; i++) {
        SAME(true, values[i].total);
        SAME(format & PERFRIG_READ_ID, values[i].id);
        SAME(format & PERFRIG_READ_LOST, values[i].lost);
    }
}

static void assert_same_numbers(const struct perfrig_sample *got,
                                const struct perfrig_sample *wanted, uint64_t fields)
{
    SAME(true, misc);
    SAME(fields & (FIELD(ID) | FIELD(IDENTIFIER)), id);
    SAME(fields & FIELD(IP), ip);
    SAME(fields & FIELD(TID), pid);
    SAME(fields & FIELD(TID), tid);
    SAME(fields & FIELD(TIME), time_ns);
    SAME(fields & FIELD(ADDR), addr);
    SAME(fields & FIELD(STREAM_ID), stream_id);
    SAME(fields & FIELD(CPU), cpu);
    SAME(fields & (FIELD(WEIGHT) | FIELD(WEIGHT_STRUCT)), weight);
    SAME(fields & FIELD(WEIGHT_STRUCT), ins_lat);
    SAME(fields & FIELD(WEIGHT_STRUCT), retire_lat);
    SAME(fields & FIELD(DATA_SRC), data_src);
    SAME(fields & FIELD(TRANSACTION), transaction);
    SAME(fields & FIELD(PHYS_ADDR), phys_addr);
    SAME(fields & FIELD(CGROUP), cgroup);
    SAME(fields & FIELD(DATA_PAGE_SIZE), data_page_size);
    SAME(fields & FIELD(CODE_PAGE_SIZE), code_page_size);
    if (fields & FIELD(PERIOD))
        SAME(true, period);
}

static void assert_same(const struct perfrig_sample *got, const struct example *example)
{
    const struct perfrig_sample *wanted = &example->sample;
    uint64_t fields = example->attr.sample_type, branch_type = example->attr.branch_sample_type;

    assert_int_equal(got->fields, fields);
    assert_same_numbers(got, wanted, fields);
    SAME(fields & FIELD(READ), value_count);
    assert_same_reading(got, wanted, fields & FIELD(READ) ? example->attr.read_format : 0);
    SAME(fields & FIELD(CALLCHAIN), callchain_length);
    SAME_ARRAY(callchain, 8 * got->callchain_length);
    SAME(fields & FIELD(RAW), raw_size);
    SAME_ARRAY(raw, got->raw_size);
    SAME(fields & FIELD(BRANCH_STACK), branch_count);
    SAME(fields & FIELD(BRANCH_STACK) && branch_type & BRANCH_HW_INDEX, branch_hw_index);
    SAME_ARRAY(branches, 24 * got->branch_count);
    SAME_ARRAY(branch_counters, branch_type & BRANCH_COUNTERS ? 8 * got->branch_count : 0);
    SAME(fields & FIELD(REGS_USER), regs_user.abi);
    SAME(got->regs_user.abi, regs_user.mask);
    SAME_ARRAY(regs_user.values, 8 * register_words(&got->regs_user));
    SAME(fields & FIELD(REGS_INTR), regs_intr.abi);
    SAME(got->regs_intr.abi, regs_intr.mask);
    SAME_ARRAY(regs_intr.values, 8 * register_words(&got->regs_intr));
    SAME(fields & FIELD(STACK_USER), stack_user_size);
    SAME(fields & FIELD(STACK_USER), stack_user_valid);
    SAME_ARRAY(stack_user, got->stack_user_size);
    SAME(fields & FIELD(AUX), aux_size);
    SAME_ARRAY(aux, got->aux_size);
}

/* In each byte order, aligned and not. */
static void round_trip(uint64_t fields, uint64_t *seed)
{
    static uint64_t room[1024];

    for (int variant = 0; variant < 4; variant++) {
        uint8_t *bytes = (uint8_t *)room + (variant & 2 ? 3 : 0);
        bool is_swapped = variant & 1;
        struct perfrig_sample sample;
        struct example example;

        make_example(&example, fields, seed);

        struct layout layout = layout_of(&example.attr, "x86_64", is_swapped);
        size_t size = encode_sample(&example.attr, is_swapped, &example.sample, bytes, 8000);
        assert_int_equal(size, size_by_the_abi(&example));
        assert_int_equal(record_header_at(bytes, is_swapped).size, size);
        assert_true(decode(&layout, bytes, &sample));
        assert_same(&sample, &example);

        if (example.sample.branch_count || !(fields & FIELD(BRANCH_STACK))) {
            uint16_t shorter = (uint16_t)(size - 1 - unit_random(seed) % size);

            shorter = load_u16(&shorter, is_swapped);
            memcpy(bytes + 6, &shorter, sizeof(shorter));
            assert_false(decode(&layout, bytes, &sample) && fields);
        }
        assert_int_equal(encode_sample(&example.attr, is_swapped, &example.sample, bytes, size - 1),
                         0);
    }
}

UNIT_TEST(each_field_alone)
{
    for (uint64_t field = 1, seed = 1; field & DECODE_KNOWN_FIELDS; field <<= 1)
        for (int i = 0; i < 20; i++)
            round_trip(field, &seed);
}

UNIT_TEST(all_fields_together)
{
    for (uint64_t i = 0, seed = 2; i < 50; i++)
        round_trip(DECODE_KNOWN_FIELDS & ~(i % 2 ? FIELD(WEIGHT) : FIELD(WEIGHT_STRUCT)), &seed);
}

UNIT_TEST(random_sets_of_fields)
{
    for (uint64_t i = 0, seed = 3; i < 1000; i++) {
        uint64_t fields =
            (unit_random(&seed) & (i % 2 ? DECODE_KNOWN_FIELDS : 0x103ef)) | FIELD(IP);

        round_trip(fields & FIELD(WEIGHT_STRUCT) ? fields & ~FIELD(WEIGHT) : fields, &seed);
    }
}

/* Decodes words as a little-endian kernel would have written them. */
static bool decode_words(const struct perfrig_attr *attr, const char *arch, const uint64_t *words,
                         size_t count, struct perfrig_sample *sample)
{
    static uint8_t bytes[1024] = {PERFRIG_RECORD_SAMPLE};
    struct layout layout = layout_of(attr, arch, HOST_IS_BIG_ENDIAN);

    bytes[6] = (uint8_t)(8 + 8 * count);
    bytes[7] = (uint8_t)((8 + 8 * count) >> 8);
    for (size_t i = 0; i < 8 * count; i++)
        bytes[8 + i] = (uint8_t)(words[i / 8] >> i % 8 * 8);
    return decode(&layout, bytes, sample);
}

#define DECODE_WORDS(attr, arch, sample, ...)                                                      \
    decode_words(attr, arch, (uint64_t[]){__VA_ARGS__}, ARRAY_LENGTH(((uint64_t[]){__VA_ARGS__})), \
                 sample)

/* The kernel header's comment leaves out CGROUP, and has AUX before the page sizes. */
UNIT_TEST(the_last_fields_are_in_the_order_that_the_kernel_writes)
{
    struct perfrig_attr attr = {.sample_type = FIELD(PHYS_ADDR) | FIELD(AUX) | FIELD(CGROUP) |
                                               FIELD(DATA_PAGE_SIZE) | FIELD(CODE_PAGE_SIZE)};
    struct perfrig_sample sample;

    assert_true(DECODE_WORDS(&attr, NULL, &sample, 0x7000, 42, 4096, 2 << 20, 8, 0x41));
    assert_int_equal(sample.phys_addr, 0x7000);
    assert_int_equal(sample.cgroup, 42);
    assert_int_equal(sample.data_page_size, 4096);
    assert_int_equal(sample.code_page_size, 2 << 20);
    assert_int_equal(sample.aux_size, 8);
    assert_string_equal(sample.aux, "A");
}

UNIT_TEST(single_and_group_readings_have_different_orders)
{
    struct perfrig_attr attr = {.sample_type = FIELD(READ), .read_format = 0x17};
    struct perfrig_sample sample;

    assert_true(DECODE_WORDS(&attr, NULL, &sample, 100, 20, 10, 7, 3));
    assert_true(sample.value_count == 1 && sample.enabled_ns == 20 && sample.running_ns == 10);
    assert_true(sample.values->total == 100 && sample.values->id == 7 && sample.values->lost == 3);

    attr.read_format |= PERFRIG_READ_GROUP;
    assert_true(DECODE_WORDS(&attr, NULL, &sample, 2, 20, 10, 100, 7, 3, 200, 8, 4));
    assert_true(sample.value_count == 2 && sample.enabled_ns == 20 && sample.running_ns == 10);
    assert_true(sample.values[1].total == 200 && sample.values[1].id == 8);
}

UNIT_TEST(the_architecture_names_the_third_weight)
{
    struct perfrig_attr attr = {.sample_type = FIELD(WEIGHT_STRUCT)};
    struct perfrig_sample sample;

    assert_true(DECODE_WORDS(&attr, "x86_64", &sample, 0x0067006600000065));
    assert_true(sample.weight == 101 && sample.ins_lat == 102);
    assert_true(sample.retire_lat == 103 && sample.p_stage_cyc == 0);

    assert_true(DECODE_WORDS(&attr, "ppc64le", &sample, 0x0067006600000065));
    assert_true(sample.weight == 101 && sample.ins_lat == 102);
    assert_true(sample.retire_lat == 0 && sample.p_stage_cyc == 103);
}

UNIT_TEST(an_empty_branch_stack_may_lack_its_index)
{
    struct perfrig_attr attr = {.sample_type = FIELD(BRANCH_STACK) | FIELD(WEIGHT),
                                .branch_sample_type = BRANCH_HW_INDEX};
    struct perfrig_sample sample;

    assert_true(DECODE_WORDS(&attr, NULL, &sample, 0, 55));
    assert_true(sample.weight == 55 && !(sample.flags & PERFRIG_SAMPLE_HAS_HW_INDEX));
    assert_true(DECODE_WORDS(&attr, NULL, &sample, 0, 9, 55));
    assert_true(sample.weight == 55 && sample.branch_hw_index == 9);
}

UNIT_TEST(lengths_that_lie_are_refused)
{
    static const uint64_t fields[] = {FIELD(READ),         FIELD(CALLCHAIN),  FIELD(RAW),
                                      FIELD(BRANCH_STACK), FIELD(STACK_USER), FIELD(AUX)};
    static const uint64_t lengths[] = {32, UINT32_MAX, UINT64_MAX, UINT64_C(1) << 61 | 0x100};
    struct perfrig_attr attr = {.read_format = PERFRIG_READ_GROUP};
    struct perfrig_sample sample;

    for (size_t i = 0; i < ARRAY_LENGTH(fields) * ARRAY_LENGTH(lengths); i++) {
        attr.sample_type = fields[i % ARRAY_LENGTH(fields)];
        assert_false(DECODE_WORDS(&attr, NULL, &sample, lengths[i / ARRAY_LENGTH(fields)], 0, 0));
    }
    attr.sample_type = FIELD(STACK_USER);
    assert_true(DECODE_WORDS(&attr, NULL, &sample, 8, 0, 8));
    assert_false(DECODE_WORDS(&attr, NULL, &sample, 8, 0, 9));
}

/* When this fails, the kernel has a new field: teach it to the decoder, the encoder and jsonl. */
UNIT_TEST(the_kernel_headers_have_nothing_that_the_decoder_lacks)
{
    assert_int_equal((PERF_SAMPLE_MAX - 1) & ~DECODE_KNOWN_FIELDS, 0);
    assert_int_equal((PERF_FORMAT_MAX - 1) & ~DECODE_KNOWN_READ_FORMAT, 0);
    assert_in_range(PERF_RECORD_MAX - 1, 1, DECODE_LAST_RECORD_TYPE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_alone),
        cmocka_unit_test(all_fields_together),
        cmocka_unit_test(random_sets_of_fields),
        cmocka_unit_test(the_last_fields_are_in_the_order_that_the_kernel_writes),
        cmocka_unit_test(single_and_group_readings_have_different_orders),
        cmocka_unit_test(the_architecture_names_the_third_weight),
        cmocka_unit_test(an_empty_branch_stack_may_lack_its_index),
        cmocka_unit_test(lengths_that_lie_are_refused),
        cmocka_unit_test(the_kernel_headers_have_nothing_that_the_decoder_lacks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
