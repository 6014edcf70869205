#include "symbols/space.h"

#include "../unit.h"

#define ADDRESSES 64

/* Against a model that remembers each address by itself. */
UNIT_TEST(later_mappings_replace_what_they_cover)
{
    static char files[8];
    uint64_t seed = 1;

    for (int trial = 0; trial < 200; trial++) {
        struct region model[ADDRESSES] = {0};
        struct space space = {0}, copy = {0};

        for (int step = 0; step < 30; step++) {
            size_t file = unit_random(&seed) % sizeof(files);
            struct region region = {
                .start = unit_random(&seed) % ADDRESSES,
                .end = unit_random(&seed) % (ADDRESSES + 1),
                .offset = unit_random(&seed) % 1000,
                .dso = file ? (struct dso *)&files[file] : NULL,
            };

            assert_true(space_map(&space, &region));
            for (uint64_t address = region.start; address < region.end; address++)
                model[address] = region;
        }
        space_copy(&copy, &space);
        assert_true(space_map(&space, &(struct region){.start = 9, .end = 20}));
        assert_null(space_find(&space, 9));
        for (uint64_t address = 20; address < ADDRESSES; address++)
            assert_int_equal(!space_find(&space, address), !model[address].dso);
        space_free(&space);
        for (uint64_t address = 0; address < ADDRESSES; address++) {
            const struct region *found = space_find(&copy, address), *expected = &model[address];

            assert_ptr_equal(found ? found->dso : NULL, expected->dso);
            if (found)
                assert_int_equal(found->offset - found->start, expected->offset - expected->start);
        }
        space_free(&copy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(later_mappings_replace_what_they_cover)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
