/* The syntax of job files, with each input that inih alone would misread. */
#include "load.h"

static const char *argv_of(const char *text)
{
    LOAD(text, "-e", "cs");
    return joined(job->workloads.items[0].argv);
}

UNIT_TEST(long_lines_and_names_arrive_whole)
{
    LOCAL_BUFFER(text);

    buffer_printf(
        &text,
        "[run]\n# %0300d repeat = 5\n[group %0100d]\nevents = a\n[group %0100d]\nevents = e0:u", 0,
        1, 2);
    for (int i = 1; i < 2000; i++)
        buffer_printf(&text, ", cpu/event=%d,umask=1/", i);
    LOAD(buffer_text(&text));
    assert_int_equal(job->run.repeat, 1);
    assert_int_equal(strlen(job->groups.items[1].name), 100);
    assert_int_equal(job->groups.items[1].events.count, 2000);
    assert_string_equal(event_at(1, 1999)->alternatives.items[0].body, "event=1999,umask=1");

    buffer_clear(&text);
    buffer_printf(&text, "[group \"a ;b\"]\nevents%300s= c\n[group %0255d]\nevents = d", "", 1);
    LOAD(buffer_text(&text));
    assert_string_equal(job->groups.items[0].name, "a ;b");
    assert_string_equal(event_at(0, 0)->name, "c");
    assert_int_equal(strlen(job->groups.items[1].name), 255);
}

UNIT_TEST(comments_respect_quotes_and_commands)
{
    assert_string_equal(argv_of("[workload]\ncommand = sh -c 'a ; b # c' d#e \\# # f"),
                        "sh|-c|a ; b # c|d#e|#");
    assert_string_equal(argv_of("[workload]\nshell = yes ; so\ncommand = a ; b # c"),
                        "/bin/sh|-c|a ; b");
    LOAD("[metric m] ; note\nexpr = 1\nunit = it's # Bob's\n[sink csv]\nseparator = \";\" ; "
         "note" EVENTS);
    assert_string_equal(job->metrics.items[0].unit, "it's");
    assert_string_equal(job->sinks.items[0].options.items[0].value, ";");
}

UNIT_TEST(lines_go_on_after_a_backslash_or_a_comma)
{
    assert_string_equal(
        argv_of("[workload]\ncommand = a \\ # one\n  # two\n  'b \\\n# c' d\\\\\npin = 0"),
        "a|b # c|d\\");
    LOAD("[group]\nevents = a, ; one\n\n  # two\n  b,\n  c,\nrequired = no\nevents = d");
    assert_int_equal(job->groups.items[0].events.count, 4);
    assert_false(job->groups.items[0].required);
    REFUSED("indent this one", "[group]\nevents = a,\ncycles:u");
    REFUSED("end that with \\", "[workload]\ncommand = a\n  --threads=4");
    REFUSED("file ends", "[workload]\ncommand = a \\\n");
    REFUSED("env = USER=", "[workload]\ncommand = a\nenv = A=1\n      USER=me");
}

UNIT_TEST(malformed_files_are_refused)
{
    REFUSED("before any section", "repeat = 1");
    REFUSED("lacks its ]", "[run\nrepeat = 1");
    REFUSED("text after", "[run] repeat = 1");
    REFUSED("did you mean 'workload'", "[worklaod]");
    REFUSED("did you mean 'repeat'", "[run]\nrepaet = 1");
    REFUSED("belongs in [workload]", "[run]\ncommand = a");
    REFUSED("belongs in [helper]", "[workload]\nready = a");
    REFUSED("expected 'key = value'", "[sink json]\nsched:sched_switch = 1");
    REFUSED("already set", "[run]\nrepeat = 1\nREPEAT = 2");
    REFUSED("is already at", "[workload]\n[workload main]");
    REFUSED("no value", "[sink csv]\nseparator = ;");
    REFUSED("needs 'events'", "[group empty]");
    REFUSED("needs a name", "[metric]");
    REFUSED("no-break space", "[workload]\ncommand = a\u00a0b");
    REFUSED("curly quote", "[workload]\ncommand = a \u201cb c\u201d");
    LOAD(EVENTS "[workload]\ncommand = a '\u00a0' # \u201cb\u201d");
    REFUSED("no section", "# nothing\n");
    REFUSED("control character", "[run]\nrepeat = 1\x1b");
}

UNIT_TEST(errors_name_the_line_of_their_key)
{
    struct perfrig_error *error =
        try_load("[group]\r\nevents = a,\r\n  b\r\n\r\npinned = perhaps\r\n", ARGUMENTS());

    assert_non_null(error);
    assert_string_equal(strrchr(error->place, ':'), ":5");
    error_free(error);
}

static void assert_limit(const char *head, const char *before, const char *after, int most,
                         const char *words)
{
    LOCAL_BUFFER(text);

    buffer_puts(&text, head);
    for (int i = 0; i < most; i++)
        buffer_printf(&text, "%s%d%s", before, i, after);
    LOAD(buffer_text(&text));
    buffer_printf(&text, "%s%d%s", before, most, after);
    REFUSED(words, buffer_text(&text));
}

UNIT_TEST(limits_hold_exactly)
{
    LOCAL_BUFFER(text);

    assert_limit("[group]\n", "events = e", "\n", 4096, "4096 keys");
    assert_limit("[group]\nevents = a", ",e", "", 4095, "4096 events");
    assert_limit("[group]\nevents = a", "|e", "", 15, "16 alternatives");
    assert_limit(EVENTS "[sink csv]\n", "option", " = 1\n", 64, "64 keys");
    assert_limit(EVENTS "[sink csv]\n", "[pmu p", "]\n", 4094, "4096 sections");
    assert_limit(EVENTS WORKLOAD "vary = n: x", ",", "", 1023, "1024 workloads");
    assert_limit(EVENTS WORKLOAD, "vary = n", ": a, b\n", 10, "1024 workloads");
    assert_limit(EVENTS WORKLOAD, "vary = n", ": a\n", 16, "16 names");
    buffer_printf(&text, EVENTS "#%065535d", 0);
    LOAD(buffer_text(&text));
    buffer_puts(&text, "0");
    REFUSED("64 KiB", buffer_text(&text));
    buffer_printf(&text, "%01000000d", 0);
    REFUSED("1 MiB", buffer_text(&text));
}

static const char *pick(uint64_t *seed, const char *const *choices)
{
    size_t count = 1;

    while (choices[count])
        count++;
    return choices[unit_random(seed) % count];
}

#define PICK(...) pick(seed, ARGUMENTS(__VA_ARGS__))

static void write_line(uint64_t *seed, struct buffer *text, const char *key, const char *value)
{
    buffer_puts(text, PICK("", "", "\n", "; it's a \\\n", "  # repeat = 9\r\n"));
    buffer_puts(text, PICK("", " ", "\t", "    "));
    for (const char *c = key; *c; c++)
        buffer_printf(text, "%c", unit_random(seed) % 3 || *c < 'a' ? *c : *c - 'a' + 'A');
    if (value)
        buffer_printf(text, "%s%s", PICK("=", " = ", "\t=\t", ": ", " = \\\n "), value);
    buffer_puts(text, PICK("", "  ", " # \"note", "\t#"));
    buffer_puts(text, PICK("\n", "\r\n", "\r"));
}

UNIT_TEST(layout_never_changes_the_meaning)
{
    LOCAL_BUFFER(text);
    uint64_t start = 3, *seed = &start;

    for (int i = 0; i < 500; i++) {
        buffer_clear(&text);
        buffer_puts(&text, PICK("", "\xef\xbb\xbf"));
        write_line(seed, &text, PICK("[run]", "[ run ]"), NULL);
        write_line(seed, &text, "repeat", PICK("3", "\"3\"", "${UNSET_HERE:-3}"));
        write_line(seed, &text, "per", PICK("socket", "SOCKET"));
        write_line(seed, &text, "[group]", NULL);
        write_line(
            seed, &text, "events",
            PICK("a,p/x=1,y/", "\"a, p/x = 1, y/\"", "a,\n\t\tp/x=1,\n\t\ty/,", "{a,p/x=1,y/}"));
        write_line(seed, &text, "[workload]", NULL);
        write_line(seed, &text, "command", PICK("a 'b ; c'", "a \\\n \"b ; c\""));
        LOAD(buffer_text(&text));
        assert_int_equal(job->run.repeat, 3);
        assert_int_equal(job->run.per, PER_SOCKET);
        assert_int_equal(job->groups.items[0].events.count, 2);
        assert_string_equal(event_at(0, 1)->alternatives.items[0].body, "x=1,y");
        assert_string_equal(joined(job->workloads.items[0].argv), "a|b ; c");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_lines_and_names_arrive_whole),
        cmocka_unit_test(comments_respect_quotes_and_commands),
        cmocka_unit_test(lines_go_on_after_a_backslash_or_a_comma),
        cmocka_unit_test(malformed_files_are_refused),
        cmocka_unit_test(errors_name_the_line_of_their_key),
        cmocka_unit_test(limits_hold_exactly),
        cmocka_unit_test(layout_never_changes_the_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
