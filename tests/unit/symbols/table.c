#include "symbols/table.h"

#include "../unit.h"

static const char *name_at(const struct table *table, uint64_t address)
{
    const struct function *function = table_find(table, address, NULL);

    return function ? table_name(table, function) : "none";
}

UNIT_TEST(gaps_aliases_labels_and_nesting)
{
    struct table table = {0};

    assert_string_equal(name_at(&table, 0), "none");
    assert_true(table_add(&table, 300, 1000, "unsized", 0));
    assert_true(table_add(&table, 100, 100, "alias", RANK_SIZED));
    assert_true(table_add(&table, 100, 100, "outer", RANK_SIZED | 1));
    assert_true(table_add(&table, 110, 1000, "label", 0));
    assert_true(table_add(&table, 120, 10, "nested", RANK_SIZED));
    assert_true(table_add(&table, 150, 1000, "label after it", 0));
    assert_true(table_add(&table, 400, 10, "last", RANK_SIZED));
    table_settle(&table);

    const struct {
        uint64_t address;
        const char *name;
    } expected[] = {
        {99, "none"},   {100, "outer"}, {115, "outer"},   {129, "nested"}, {130, "outer"},
        {199, "outer"}, {200, "none"},  {399, "unsized"}, {409, "last"},   {410, "none"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++)
        assert_string_equal(name_at(&table, expected[i].address), expected[i].name);
    table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gaps_aliases_labels_and_nesting)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
