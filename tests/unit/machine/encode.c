#include <inttypes.h>

#include "tree.h"

#define BOX PERFRIG_PMU_FOLDER "/box/"

static const struct perfrig_sysfs_pmu *box(void)
{
    static const char *const files[][2] = {
        {BOX "type", "17"},
        {BOX "format/event", "config:0-7,32-35,59-60"},
        {BOX "format/umask", "config:8-15"},
        {BOX "format/edge", "config:18"},
        {BOX "format/backwards", "config1:44,6-10,1"},
        {BOX "format/late", "config4:4-7"},
        {BOX "format/broken", "config:9-3"},
        {BOX "events/read", "event=0x04,umask=3"},
        {BOX "events/read.scale", "6.103515625e-5"},
        {BOX "events/read.unit", "MiB"},
        {BOX "events/read.per-pkg", "1"},
        {BOX "events/Level", "event=7,edge"},
        {BOX "events/Level.snapshot", "1"},
        {BOX "events/open", "event=1,umask=?"},
        {BOX "events/odd", "event=2"},
        {BOX "events/odd.scale", "1,5"},
    };
    const struct perfrig_sysfs_pmu *pmu;

    assert_ok(machine_pmu(machine, "box", &pmu));
    for (size_t i = 0; !pmu && i < ARRAY_LENGTH(files); i++)
        put(files[i][0], files[i][1]);
    assert_ok(machine_pmu(machine, "box", &pmu));
    return pmu;
}

static const struct perfrig_encoding *encode(const char *terms)
{
    const struct perfrig_encoding *encoding;

    assert_ok(machine_encode(machine, box(), terms, &encoding));
    assert_int_equal(encoding->attr.type, 17);
    return encoding;
}

UNIT_TEST(fills_the_config_word)
{
    static const struct {
        const char *terms;
        uint64_t config;
    } cases[] = {
        {"", 0},
        {"event=0x1c7", 0x1000000c7},
        {"event=0x3fff", 0x1800000f000000ff},
        {"event=010", 10},
        {" event = 0x3C , umask=1, edge", 0x4013c},
        {"read", 0x304},
        {"READ", 0x304},
        {"event=read", 0x304},
        {"level", 0x40007},
        {"level,edge=0", 7},
        {"umask=4,read", 0x404},
        {"open,umask=2", 0x201},
        {"r1a8", 0x1a8},
        {"r0x1a8,edge", 0x401a8},
        {"umask=1,config=0xffff", 0x1ff},
        {"config=0xffffffffffffffff", UINT64_MAX},
        {"event=1,name='a,b'", 1},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_int_equal(encode(cases[i].terms)->attr.config, cases[i].config);
}

UNIT_TEST(fills_the_other_fields)
{
    const struct perfrig_attr *attr = &encode("backwards=0x43,config2=2,config3=3,late=5")->attr;

    assert_int_equal(attr->config1, UINT64_C(1) << 44 | 1 << 6 | 1 << 1);
    assert_int_equal(attr->config2, 2);
    assert_int_equal(attr->config3, 3);
    assert_int_equal(attr->config4, 0x50);
    assert_int_equal(encode("read,period=1000")->attr.sample_period, 1000);
    assert_int_equal(encode("read,period=1000")->attr.flags, 0);
    assert_int_equal(encode("freq=99")->attr.sample_period, 99);
    assert_int_equal(encode("freq=99")->attr.flags, PERFRIG_ATTR_FREQ);
}

UNIT_TEST(reads_an_events_properties)
{
    const struct perfrig_encoding *lines = encode("read"), *level = encode("level");

    assert_true(lines->scale == 0x1p-14 && lines->is_per_socket && !lines->is_gauge);
    assert_string_equal(lines->unit, "MiB");
    assert_true(level->scale == 1 && !level->is_per_socket && level->is_gauge);
    assert_string_equal(level->unit, "");
}

UNIT_TEST(refuses_what_it_would_misread)
{
    static const char *const cases[][2] = {
        {"umask=0x100", "the most that it takes is 0xff"},
        {"event=0x4000", "0x3fff"},
        {"edge=2", "too large"},
        {"config=0x10000000000000000", "64 bits"},
        {"umask=-1", "not a number"},
        {"umask=1f", "not a number"},
        {"umask=", "not a number"},
        {"umask=0x", "not a number"},
        {"umask=1,umask=2", "twice"},
        {"r1,config=2", "twice"},
        {"read,level", "two events"},
        {"umask=1,", "no name"},
        {"unask=1", "did you mean 'umask'"},
        {"levl", "did you mean 'Level'"},
        {"read.scale", "has no event"},
        {"../type", "has no event"},
        {"open", "box/open,umask=N/"},
        {"period=0", "above 0"},
        {"period", "above 0"},
        {"period=1,freq=1", "not both"},
    };
    const struct perfrig_encoding *encoding;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_fails(machine_encode(machine, box(), cases[i][0], &encoding), PERFRIG_BAD_INPUT,
                     cases[i][1]);
    assert_fails(machine_encode(machine, box(), "broken=1", &encoding), PERFRIG_UNAVAILABLE, "9-3");
    assert_fails(machine_encode(machine, box(), "odd", &encoding), PERFRIG_UNAVAILABLE, "1,5");
}

UNIT_TEST(any_format_spreads_a_value_over_its_bits_in_order)
{
    uint64_t seed = 1;

    for (int round = 0; round < 100; round++) {
        LOCAL_BUFFER(format);
        uint64_t mask = unit_random(&seed) | 1, expected = unit_random(&seed) & mask, value = 0;
        char terms[64];

        for (int bit = 63; bit >= 0; bit--) {
            if (mask >> bit & 1) {
                buffer_printf(&format, "%s%d", format.length ? "," : "config2:", bit);
                value = value << 1 | (expected >> bit & 1);
            }
        }
        put(BOX "format/random", buffer_text(&format));
        snprintf(terms, sizeof(terms), "random=%" PRIu64, value);
        assert_int_equal(encode(terms)->attr.config2, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(fills_the_config_word),
        TREE_TEST(fills_the_other_fields),
        TREE_TEST(reads_an_events_properties),
        TREE_TEST(refuses_what_it_would_misread),
        TREE_TEST(any_format_spreads_a_value_over_its_bits_in_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
