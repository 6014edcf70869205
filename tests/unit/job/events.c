/* perf's event syntax, groups, and which of them sample. */
#include <linux/perf_event.h>

#include "load.h"

UNIT_TEST(specs_come_apart)
{
    static const struct spec cases[] = {
        {"cycles", .body = "cycles"},
        {"r01c2:uppp", NULL, "r01c2", SPEC_USER, .precise = 3},
        {"sched:sched_switch", .body = "sched:sched_switch"},
        {"sched:sched_switch:k", NULL, "sched:sched_switch", .modifiers = SPEC_KERNEL},
        {"INST_RETIRED:ANY_P:c=1:u:P", NULL, "INST_RETIRED:ANY_P:c=1", SPEC_USER,
         .precise = PRECISE_MAX},
        {"a:hIGHDe", NULL, "a",
         .modifiers = SPEC_HYPERVISOR | SPEC_NOT_IDLE | SPEC_GUEST | SPEC_HOST | SPEC_PINNED |
                      SPEC_EXCLUSIVE},
        {"cpu/event=0x3c, period=9/k", "cpu", "event=0x3c,period=9", .modifiers = SPEC_KERNEL},
        {"cpu/name='a,b',edge/:u", "cpu", "edge", SPEC_USER, .name = "a,b"},
        {"cycles/name=total/", NULL, "cycles", .name = "total"},
        {"intel_pt//", "intel_pt", .body = ""},
        {"sched:sched_switch/name=n/k", NULL, "sched:sched_switch", SPEC_KERNEL, .name = "n"},
        {"probe:/usr/lib/x.so.1:ns::f*", .body = "probe:/usr/lib/x.so.1:ns::f*"},
        {"probe:build/bin/app:main:up", NULL, "probe:build/bin/app:main", SPEC_USER, .precise = 1},
        {"probe:./x:up", .body = "probe:./x:up"},
        {"probe:/x:Heap::up:k", NULL, "probe:/x:Heap::up", .modifiers = SPEC_KERNEL},
        {"probe:/x:provider:keep", .body = "probe:/x:provider:keep"},
        {"probe:\"up\":k", NULL, "probe:\"up\"", .modifiers = SPEC_KERNEL},
    };
    CLEANUP(arena_free) struct arena arena = {0};
    struct spec spec;

    for (const struct spec *want = cases; want < cases + ARRAY_LENGTH(cases); want++) {
        assert_ok(spec_parse(&arena, want->text, &spec));
        assert_string_equal(spec.pmu ?: "-", want->pmu ?: "-");
        assert_string_equal(spec.name ?: "-", want->name ?: "-");
        assert_string_equal(spec.body, want->body);
        assert_int_equal(spec.modifiers, want->modifiers);
        assert_int_equal(spec.precise, want->precise);
    }
}

UNIT_TEST(malformed_events_are_refused)
{
    static const char *const cases[][2] = {
        {"", "missing"},
        {"a,,b", "missing"},
        {"a:", "missing"},
        {"a|", "missing"},
        {"{}", "missing"},
        {"msr/tsc", "closing /"},
        {"{a,b", "closing }"},
        {"a}", "'}'"},
        {"a b", "commas"},
        {"probe:/my lib/x:f", "double quotes"},
        {"probe:/x:\"f", "closing \""},
        {"{probe:/x/}:u", "its group's modifiers"},
        {"p/x/z", "unknown modifier"},
        {"a:pppp", "ppp"},
        {"p/x=/", "not a term"},
        {"{a,{b}}", "cannot hold"},
        {"{a}u", "cannot follow"},
        {"{a,a}", "twice"},
        {"{a}:x", "unknown modifier"},
        {"page–faults", "ASCII"},
        {"p/a,name=n/,p/b,name=n/", "already the name"},
        {"wall_time", "built-in"},
        {"region_calls", "a figure of their own"},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        REFUSED(cases[i][1], NULL, "-e", cases[i][0]);
}

UNIT_TEST(commas_make_groups_and_braces_join_them)
{
    LOAD(NULL, "-e", "a,{b:k,p/x=1,y=2/,c | d}:u", "-e", "a,p/z,name=n/");
    assert_int_equal(job->groups.count, 4);
    assert_string_not_equal(job->groups.items[0].name, job->groups.items[2].name);
    assert_string_equal(event_at(1, 0)->alternatives.items[0].text, "b:ku");
    assert_string_equal(event_at(1, 1)->name, "p/x=1,y=2/");
    assert_string_equal(event_at(1, 1)->alternatives.items[0].text, "p/x=1,y=2/u");
    assert_string_equal(event_at(1, 2)->alternatives.items[1].text, "d:u");
    assert_string_equal(event_at(2, 0)->name, "a");
    assert_string_equal(event_at(3, 0)->name, "n");
    LOAD(NULL, "-e", "{a}:u,{a}:k");
    assert_string_equal(event_at(0, 0)->name, "a:u");
    assert_string_equal(event_at(1, 0)->name, "a:k");
}

UNIT_TEST(text_with_group_modifiers_parses_to_the_same_spec)
{
    static const char *const events[] = {"a", "a:u", "a:pp", "s:t", "p/x/", "p/x/kp", "p/x/:P"};
    CLEANUP(arena_free) struct arena arena = {0};
    uint64_t seed = 5;
    struct spec spec, again;

    for (int i = 0; i < 2000; i++) {
        char letters[4] = {0};

        for (size_t j = 0; j < 3; j++)
            letters[j] = "ukhIGHDeSpppP"[unit_random(&seed) % 14];
        assert_ok(spec_parse(&arena, events[unit_random(&seed) % ARRAY_LENGTH(events)], &spec));
        assert_ok(spec_add_modifiers(&arena, &spec, letters));
        assert_ok(spec_parse(&arena, spec.text, &again));
        assert_string_equal(again.body, spec.body);
        assert_int_equal(again.modifiers, spec.modifiers);
        assert_int_equal(again.precise, spec.precise);
    }
}

UNIT_TEST(named_events_are_linked_or_stand_alone)
{
    LOAD("[event cycles]\nspec = cycles | cpu-clock\n[event alone]\nspec = cs\n[group]\nevents = "
         "cycles, cycles:u");
    assert_int_equal(job->groups.count, 2);
    assert_int_equal(event_at(0, 0)->alternatives.items[1].modifiers, 0);
    assert_string_equal(event_at(0, 1)->alternatives.items[1].text, "cpu-clock:u");
    assert_string_equal(event_at(1, 0)->name, "alone");
    assert_true(job->groups.items[1].required);
}

UNIT_TEST(leader_sampling_has_a_policy_that_settings_adjust)
{
    LOAD(NULL, "-e", "{a,p/x/}:S,b");
    assert_int_equal(job->groups.items[0].sampling->frequency, 999);
    assert_int_equal(job->groups.items[0].sampling->fields,
                     PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME);
    assert_null(job->groups.items[1].sampling);
    LOAD(NULL, "-e", "{a,p/x/}:S,b", "-s", "sampling.period=7");
    assert_int_equal(job->groups.items[0].sampling->period, 7);
    assert_int_equal(job->groups.items[0].sampling->frequency, 0);
    assert_null(job->groups.items[1].sampling);
    REFUSED("by = each", NULL, "-e", "{a,b}:S", "-s", "sampling.by=each");
}

UNIT_TEST(a_policy_is_never_ignored)
{
    LOAD("[sampling]\nperiod = 5" EVENTS, "-e", "a");
    assert_null(job->groups.items[0].sampling);
    assert_int_equal(job->groups.items[1].sampling->period, 5);
    REFUSED("no group uses [sampling main]", "[sampling]" EVENTS);
    REFUSED("no group uses [sampling b]", "[sampling a]\n[sampling b]", "-e", "a");
    REFUSED("did you mean 'profile'", "[sampling profile]" EVENTS "sampling = profil");
}

UNIT_TEST(sampling_keys_use_the_kernel_bits)
{
    LOAD("[sampling]\nfields = CallChain, data_src, phys_addr, code_page_size, weight_struct\n"
         "branches = u, any_ret, ind_jump, type_save\nprecise = max\nbuffer = 4M\nmax_lost = 1%\n"
         "mode = overwrite\ntrigger = a > 5\nholdoff = 2s",
         "-e", "a");

    const struct job_sampling *policy = job->groups.items[0].sampling;
    assert_int_equal(policy->fields, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_DATA_SRC |
                                         PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CODE_PAGE_SIZE |
                                         PERF_SAMPLE_WEIGHT_STRUCT);
    assert_int_equal(policy->branches, PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY_RETURN |
                                           PERF_SAMPLE_BRANCH_IND_JUMP |
                                           PERF_SAMPLE_BRANCH_TYPE_SAVE);
    assert_int_equal(policy->callchain, CALLCHAIN_FP);
    assert_int_equal(policy->precise, PRECISE_MAX);
    assert_int_equal(policy->buffer_bytes, 4 << 20);
    assert_int_equal(policy->holdoff_ns, 2000000000);
    assert_true(policy->overwrite && policy->has_max_lost && policy->max_lost_share == 0.01);
    assert_int_equal(job->run.interval_ns, 100000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(specs_come_apart),
        cmocka_unit_test(malformed_events_are_refused),
        cmocka_unit_test(commas_make_groups_and_braces_join_them),
        cmocka_unit_test(text_with_group_modifiers_parses_to_the_same_spec),
        cmocka_unit_test(named_events_are_linked_or_stand_alone),
        cmocka_unit_test(leader_sampling_has_a_policy_that_settings_adjust),
        cmocka_unit_test(a_policy_is_never_ignored),
        cmocka_unit_test(sampling_keys_use_the_kernel_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
