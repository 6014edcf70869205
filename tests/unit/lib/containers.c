#include "../unit.h"

#include "base/cpuset.h"
#include "lib/map.h"
#include "lib/spelling.h"
#include "lib/vec.h"

UNIT_TEST(cpu_lists_read_and_write_as_the_kernel_has_them)
{
    static const char *const wrong[] = {"1-", "3-1", "a", "1,,2", "1 2", "-1", "1,"};
    struct buffer text = {0};
    struct cpuset set;

    assert_ok(cpuset_parse("8, 0-3,63-65 ,8191\n", &set));
    assert_int_equal(cpuset_count(&set), 9);
    cpuset_format(&set, &text);
    assert_string_equal(text.data, "0-3,8,63-65,8191");
    buffer_free(&text);
    for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++)
        assert_fails(cpuset_parse(wrong[i], &set), PERFRIG_BAD_INPUT, "not a list of CPUs");
    assert_fails(cpuset_parse("0-99999999999999999999", &set), PERFRIG_BAD_INPUT, "highest");
}

UNIT_TEST(a_map_and_a_vector_keep_what_they_are_given_as_they_grow)
{
    struct arena arena = {0};
    struct map map = {0};
    VEC(char *) keys = {0};

    for (int i = 0; i < 5000; i++) {
        char *key = arena_printf(&arena, "%*d", i % 40, i);

        assert_true(VEC_PUSH(&arena, &keys, key));
        *map_slot(&map, key, strlen(key)) = key;
    }
    VEC_FOREACH (key, &keys)
        assert_ptr_equal(map_get(&map, *key, strlen(*key)), *key);
    assert_int_equal(map.count, 5000);
    assert_null(map_get(&map, "5000", 4));
    assert_null(arena_alloc(&arena, SIZE_MAX / 2, 4));
    map_free(&map);
    arena_free(&arena);
}

UNIT_TEST(the_nearest_spelling_is_offered_only_if_it_is_near)
{
    struct spelling swapped = {.word = "Reepat"}, far = {.word = "colour"};

    for (const char *const *key = (const char *const[]){"report", "repeat", "cpus", NULL}; *key;
         key++) {
        spelling_offer(&swapped, *key);
        spelling_offer(&far, *key);
    }
    assert_string_equal(swapped.best, "repeat");
    assert_string_equal(far.best, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_lists_read_and_write_as_the_kernel_has_them),
        cmocka_unit_test(a_map_and_a_vector_keep_what_they_are_given_as_they_grow),
        cmocka_unit_test(the_nearest_spelling_is_offered_only_if_it_is_near),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
