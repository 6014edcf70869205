#include <math.h>
#include <stdlib.h>

#include "common/render/document.h"
#include "unit.h"

static int allocations_left;

static void *fail_once(size_t size)
{
    return allocations_left-- == 0 ? NULL : malloc(size);
}

static json_t *example(void)
{
    json_t *item = json_object(), *list = json_array();

    value_append(&list, value_number(0.1));
    value_append(&list, value_number(2));
    value_append(&list, json_real(2));
    value_append(&list, value_number(NAN));
    value_set(&item, "name\xff", value_text("a\"\xff"));
    value_set(&item, "list", list);
    value_set(&item, "below", value_u64(INT64_MAX));
    value_set(&item, "from", value_u64(UINT64_C(1) << 63));
    return item;
}

UNIT_TEST(a_value_is_whole_or_has_failed)
{
    int failures = 0;

    json_set_alloc_funcs(fail_once, free);
    do {
        LOCAL_BUFFER(text);

        allocations_left = failures++;
        value_format(&text, example());
        assert_int_equal(text.failed, allocations_left < 0);
        if (!text.failed)
            assert_string_equal(buffer_text(&text),
                                "{\"name\xef\xbf\xbd\": \"a\\\"\xef\xbf\xbd\", "
                                "\"list\": [0.1, 2, 2.0, null], \"below\": 9223372036854775807, "
                                "\"from\": \"9223372036854775808\"}");
    } while (allocations_left < 0);
    assert_true(failures > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_value_is_whole_or_has_failed)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
