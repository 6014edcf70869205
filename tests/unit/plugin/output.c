/* Random calls of the output service, against the same calls on a plain array. */
#include "../unit.h"

#include <signal.h>
#include <stdio.h>

#include "lib/file.h"
#include "plugin/output/output.h"

#define MOST_BYTES ((size_t)8 << 20)
#define LARGEST_WRITE 300000

struct rig {
    char folder[PATH_MAX];
    struct destination destination;
    struct services services;
    struct output *output;
};

static int set_up(void **state)
{
    struct rig *rig = *state = calloc(1, sizeof(*rig));
    char path[PATH_MAX + 8];

    snprintf(rig->folder, PATH_MAX, "%s/output-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    assert_non_null(mkdtemp(rig->folder));
    snprintf(path, sizeof(path), "%s/out", rig->folder);
    assert_ok(destination_find(path, &rig->destination));
    assert_non_null(rig->output = output_new(&rig->services));
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;

    output_free(rig->output);
    file_remove_tree(rig->folder);
    free(rig);
    return 0;
}

static void assert_file_holds(const struct rig *rig, const char *bytes, size_t size)
{
    struct buffer found = {0};

    assert_int_equal(file_read(rig->destination.path, MOST_BYTES, &found), 0);
    assert_int_equal(found.length, size);
    assert_true(!memcmp(found.data, bytes, size));
    buffer_free(&found);
}

static PRINTF(2, 3) void print(struct output *output, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    output_print(output, format, args);
    va_end(args);
}

static void play_random_calls(struct rig *rig, uint64_t seed, bool is_stream)
{
    static char piece[LARGEST_WRITE];
    struct buffer model = {0};

    assert_ok(output_start(rig->output, &rig->destination, is_stream, false));
    for (int step = 0; step < 200; step++) {
        uint64_t call = unit_random(&seed) % 16;
        size_t size = unit_random(&seed) % (step % 16 ? 9000 : LARGEST_WRITE);

        memset(piece, 'a' + step % 26, size);
        if (call == 0) {
            output_flush(rig->output);
            if (is_stream)
                assert_file_holds(rig, buffer_text(&model), model.length);
        } else if (call < 3 && size < model.length) {
            size_t offset = unit_random(&seed) % (model.length - size + 1);

            output_write_at(rig->output, offset, piece, size);
            memcpy(model.data + offset, piece, size);
        } else {
            if (call % 2)
                output_write(rig->output, piece, size);
            else
                print(rig->output, "%.*s", (int)size, piece);
            buffer_append(&model, piece, size);
        }
    }
    assert_ok(output_finish(rig->output));
    assert_file_holds(rig, model.data, model.length);
    buffer_free(&model);
}

static void files_hold_what_was_written(void **state)
{
    for (uint64_t seed = 0; seed < 6; seed++)
        play_random_calls(*state, seed, seed % 2);
}

static void publishing_replaces_the_file(void **state)
{
    struct rig *rig = *state;

    assert_ok(output_start(rig->output, &rig->destination, false, false));
    output_write(rig->output, "first", 5);
    output_flush(rig->output);
    assert_int_equal(access(rig->destination.path, F_OK), -1);
    output_publish(rig->output);
    output_write(rig->output, "two", 3);
    assert_file_holds(rig, "first", 5);
    output_publish(rig->output);
    assert_ok(output_finish(rig->output));
    assert_file_holds(rig, "two", 3);
}

static void writing_past_the_end_fails_the_document(void **state)
{
    struct rig *rig = *state;

    assert_ok(output_start(rig->output, &rig->destination, false, false));
    output_write(rig->output, "abc", 3);
    output_write_at(rig->output, 2, "xy", 2);
    assert_fails(output_finish(rig->output), PERFRIG_SYSTEM_ERROR, "cannot write");
    assert_int_equal(access(rig->destination.path, F_OK), -1);
}

static void a_failed_rename_leaves_no_temporary_file(void **state)
{
    struct rig *rig = *state;

    assert_ok(output_start(rig->output, &rig->destination, false, false));
    assert_int_equal(mkdir(rig->destination.path, 0700), 0);
    assert_fails(output_finish(rig->output), PERFRIG_SYSTEM_ERROR, "Is a directory");
    assert_int_equal(rmdir(rig->destination.path), 0);
    assert_int_equal(rmdir(rig->folder), 0);
}

/* The library runs in programs that leave SIGPIPE fatal. */
static void a_closed_pipe_raises_no_signal(void **state)
{
    struct rig *rig = *state;
    char path[32];
    int ends[2];

    signal(SIGPIPE, SIG_DFL);
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    snprintf(path, sizeof(path), "/dev/fd/%d", ends[1]);
    assert_ok(destination_find(path, &rig->destination));
    assert_ok(output_start(rig->output, &rig->destination, true, false));
    output_write(rig->output, "abc", 3);
    assert_fails(output_finish(rig->output), PERFRIG_SYSTEM_ERROR, "Broken pipe");
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_closed_pipe_raises_no_signal, set_up, tear_down),
        cmocka_unit_test_setup_teardown(files_hold_what_was_written, set_up, tear_down),
        cmocka_unit_test_setup_teardown(publishing_replaces_the_file, set_up, tear_down),
        cmocka_unit_test_setup_teardown(writing_past_the_end_fails_the_document, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_failed_rename_leaves_no_temporary_file, set_up,
                                        tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
