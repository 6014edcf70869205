#include "../unit.h"

#include "stream/sideband.h"

static struct sideband sideband;
static struct notices notices = NOTICES_INIT;

static void map(int32_t pid, const char *path)
{
    struct perfrig_record record = {.type = PERFRIG_RECORD_MMAP2,
                                    .as.mapping = {.path = path, .pid = pid, .tid = pid}};

    assert_ok(sideband_keep(&sideband, &record, &notices));
}

static void task(enum perfrig_record_type type, int32_t pid, int32_t tid, int32_t parent)
{
    struct perfrig_record record = {.type = type, .as.task = {pid, parent, tid, parent, 0}};

    assert_ok(sideband_keep(&sideband, &record, &notices));
}

static bool is_mapped(const char *path)
{
    VEC_FOREACH (record, &sideband.records)
        if ((*record)->type == PERFRIG_RECORD_MMAP2 && !strcmp((*record)->as.mapping.path, path))
            return true;
    return false;
}

static int forget(void **state)
{
    (void)state;
    sideband_free(&sideband);
    notices_free(&notices);
    return 0;
}

UNIT_TEST(keeps_its_own_copy_of_side_band_records_only)
{
    char path[] = "/bin/a";

    map(1, path);
    path[5] = 'b';
    task(PERFRIG_RECORD_SWITCH, 1, 1, 1);
    assert_int_equal(sideband.records.count, 1);
    assert_true(is_mapped("/bin/a"));
}

UNIT_TEST(old_servers_outlast_any_number_of_short_tasks)
{
    map(-1, "[kernel]");
    map(10, "/bin/server");
    map(20, "/bin/daemon");
    task(PERFRIG_RECORD_FORK, 21, 21, 20);
    task(PERFRIG_RECORD_EXIT, 20, 20, 1);
    map(30, "/bin/gone");
    task(PERFRIG_RECORD_EXIT, 30, 30, 1);
    for (int32_t id = 100; id < 2 * SIDEBAND_LIMIT; id += 2) {
        task(PERFRIG_RECORD_FORK, id, id, 10);
        map(id, "/bin/short");
        task(PERFRIG_RECORD_EXIT, id, id, 10);
        task(PERFRIG_RECORD_FORK, 10, id + 1, 10);
        task(PERFRIG_RECORD_EXIT, 10, id + 1, 10);
    }
    assert_in_range(sideband.records.count, SIDEBAND_LIMIT / 2, SIDEBAND_LIMIT);
    assert_true(is_mapped("[kernel]") && is_mapped("/bin/server") && is_mapped("/bin/daemon"));
    assert_false(is_mapped("/bin/gone"));
    assert_int_equal(notices.texts.count, 0);
}

UNIT_TEST(warns_when_it_must_drop_what_is_alive)
{
    map(1, "/oldest");
    for (size_t i = 0; i < SIDEBAND_LIMIT; i++)
        map(1, "//anon");
    assert_in_range(sideband.records.count, 1, SIDEBAND_LIMIT);
    assert_false(is_mapped("/oldest"));
    assert_int_equal(notices.texts.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(keeps_its_own_copy_of_side_band_records_only, forget),
        cmocka_unit_test_teardown(old_servers_outlast_any_number_of_short_tasks, forget),
        cmocka_unit_test_teardown(warns_when_it_must_drop_what_is_alive, forget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
