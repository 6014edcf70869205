/* Canned runs through a sink, and what its output must not hold. */
#include <ctype.h>
#include <string.h>

#include "cli/plugin/canned.h"
#include "lib/file.h"

#define LARGEST_OUTPUT ((size_t)64 << 20)
#define EVERY_FIELD ((2 * PERFRIG_FIELD_WEIGHT_STRUCT - 1) & ~PERFRIG_FIELD_WEIGHT)
#define USUAL_FIELDS (PERFRIG_FIELD_IP | PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME)

static const struct canned usual = {.runs = 1, .is_sampled = true, .fields = EVERY_FIELD};

/* The stream reports a sink's failure as a notice, and goes on without it. */
static void keep_failure(void *context, const struct perfrig_error *notice)
{
    struct perfrig_error **failure = context;

    if (notice->status != PERFRIG_OK && !*failure && starts_with(notice->cause, "sink '"))
        *failure = error_new(notice->status, "%s", notice->cause);
}

static struct perfrig_error *play_to(struct harness *harness, const struct canned *canned,
                                     const char *path)
{
    struct job_plugin section = harness->section;
    struct perfrig_error *failure = NULL;
    struct stream *stream;

    section.path = path;
    TRY(harness_use_sections(harness, &section, 1));
    TRY(stream_open(harness->registry, &stream));
    notices_free(&harness->notices);
    harness->notices.show = keep_failure;
    harness->notices.context = &failure;

    struct perfrig_error *error = canned_play(harness, stream, canned);
    harness_step(harness, "closing it");
    stream_close(stream);
    harness->notices.show = NULL;
    return error_worst(failure, error);
}

static bool has_word(const struct buffer *text, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = text->data;
         (at = memmem(at, text->length - (size_t)(at - text->data), word, length)); at++)
        if ((at == text->data || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[length]))
            return true;
    return false;
}

static bool has_bytes(const struct buffer *text, const char *bytes)
{
    return memmem(text->data, text->length, bytes, strlen(bytes));
}

static struct perfrig_error *check_output(const struct harness *harness,
                                          const struct buffer *output)
{
    if (has_bytes(output, STALE_MARK))
        return FAULT("it kept a pointer into an interval after the callback returned; copy it");
    if (has_bytes(output, "(null)"))
        return FAULT("it printed a NULL text, as \"(null)\"");
    if (has_word(output, "nan"))
        return FAULT("it printed \"nan\" for what has no value; give the reason, or leave it out");
    if ((harness->plugin.sink.flags & PERFRIG_SINK_FOR_PEOPLE) && has_bytes(output, ODD_ESCAPE))
        return FAULT("it passes on a name's control characters, which would drive a terminal");
    return NULL;
}

static struct perfrig_error *play(struct harness *harness, const struct canned *canned,
                                  struct buffer *output)
{
    LOCAL_BUFFER(pattern);
    const char *path = arena_printf(&harness->arena, "%s/output", harness->scratch);

    TRY_ALLOC(path);
    for (const char *letter = path; *letter; letter++)
        buffer_append(&pattern, *letter == '%' ? "%%" : letter, *letter == '%' ? 2 : 1);
    TRY_ALLOC(!pattern.failed);
    unlink(path);
    TRY(play_to(harness, canned, pattern.data));
    if (canned->is_abandoned)
        return NULL;

    int code = file_read(path, LARGEST_OUTPUT, output);
    if (code)
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot read its output");
    return check_output(harness, output);
}

/* A sink may have no use for such a run, and say so. */
static struct perfrig_error *offer(struct harness *harness, const struct canned *canned)
{
    LOCAL_BUFFER(output);
    struct perfrig_error *error = play(harness, canned, &output);

    if (error && error->status == PERFRIG_BAD_INPUT)
        error->status = PERFRIG_UNAVAILABLE;
    return error;
}

static struct perfrig_error *check_every_field(struct harness *harness)
{
    LOCAL_BUFFER(output);

    return play(harness, &usual, &output);
}

static struct perfrig_error *check_each_field(struct harness *harness)
{
    struct perfrig_error *declined = NULL;
    bool took_one = false;

    for (uint64_t field = 1; field <= PERFRIG_FIELD_WEIGHT_STRUCT; field <<= 1) {
        struct perfrig_error *error =
            offer(harness, &(struct canned){.runs = 1, .is_sampled = true, .fields = field});

        if (error && error->status != PERFRIG_UNAVAILABLE) {
            error_free(declined);
            return error_context(error, "with only the field %#x", (unsigned)field);
        }
        took_one |= !error;
        declined = error_worst(declined, error);
    }
    if (!took_one)
        return declined;
    error_free(declined);
    return NULL;
}

static struct perfrig_error *check_no_workload(struct harness *harness)
{
    return offer(harness, &(struct canned){.has_no_workload = true});
}

static struct perfrig_error *check_no_runs(struct harness *harness)
{
    return offer(harness, &(struct canned){0});
}

static struct perfrig_error *check_empty_run(struct harness *harness)
{
    return offer(harness, &(struct canned){.runs = 1, .has_no_counts = true});
}

static struct perfrig_error *check_repeats(struct harness *harness)
{
    struct canned canned = {.runs = 7, .is_sampled = true, .fields = USUAL_FIELDS};

    TRY(offer(harness, &canned));
    canned.is_raw = true;
    canned.fields |= PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_CALLCHAIN;
    return harness->plugin.sink.raw ? offer(harness, &canned) : NULL;
}

static struct perfrig_error *check_null_values(struct harness *harness)
{
    return offer(harness, &(struct canned){.runs = 1, .has_no_values = true});
}

static struct perfrig_error *check_odd_names(struct harness *harness)
{
    struct canned canned = usual;

    canned.has_odd_names = true;
    return offer(harness, &canned);
}

static struct perfrig_error *check_early_close(struct harness *harness)
{
    struct canned canned = usual;

    canned.is_abandoned = true;
    return offer(harness, &canned);
}

static struct perfrig_error *check_failing_write(struct harness *harness)
{
    LOCAL_BUFFER(output);

    TRY(play(harness, &usual, &output));
    if (!output.length || access("/dev/full", W_OK))
        return error_new(PERFRIG_UNAVAILABLE,
                         output.length ? "there is no /dev/full" : "it writes nothing");

    struct perfrig_error *error = play_to(harness, &usual, "/dev/full");
    if (!error)
        return FAULT("it reported no failure, though its output went to a full device");
    error_free(error);
    return NULL;
}

const struct test_case sink_checks[] = {
    {"every sample field", check_every_field},
    {"each field alone", check_each_field},
    {"no workload", check_no_workload},
    {"no runs", check_no_runs},
    {"an empty run", check_empty_run},
    {"repeats", check_repeats},
    {"null values", check_null_values},
    {"odd names", check_odd_names},
    {"closed in mid-run", check_early_close},
    {"a failing write", check_failing_write},
    {0},
};
