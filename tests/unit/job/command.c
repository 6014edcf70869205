/* Commands and variables, with /bin/sh as the judge of what words mean. */
#include "load.h"

#define NASTY "a  b;'c\" $(d) `e` \\ * #"

static struct perfrig_error *try_command(const char *keys, const char *command)
{
    AUTO_FREE char *text = NULL;

    assert_true(asprintf(&text, EVENTS "[workload]\n%s\ncommand = %s\n", keys, command) > 0);
    return try_load(text, ARGUMENTS());
}

static const char *words_of(const char *keys, const char *command)
{
    assert_ok(try_command(keys, command));
    return joined(job->workloads.items[0].argv);
}

static const char *shell_output(const char *script)
{
    LOCAL_BUFFER(output);
    FILE *pipe = popen(script, "r");

    assert_non_null(pipe);
    assert_int_equal(file_read_fd(fileno(pipe), 1 << 20, &output), 0);
    assert_int_equal(pclose(pipe), 0);
    return arena_strdup(&job->arena, buffer_text(&output));
}

static const char *script_output(const char *keys, const char *command)
{
    assert_ok(try_command(keys, command));
    return shell_output(job->workloads.items[0].argv[2]);
}

UNIT_TEST(random_words_split_as_in_a_shell)
{
    static const char *const parts[] = {
        " ",
        " ",
        "a",
        "b=c",
        "''",
        "\"\"",
        "'x \"y'",
        "\"x 'y\"",
        "\\ a",
        "\\'",
        "\\\\",
        "\"\\$\\a\"",
        "'\\'",
        "{}",
        "\\;",
        "\"|\"",
        "${TWO}",
        "\"${NASTY}\"",
        "$TWO.",
        "'${TWO}'",
        "${EMPTY}",
        "\"${EMPTY}\"",
        "${EMPTY:-p q}",
        "${EMPTY:-\"p q\"}",
        "${EMPTY:-${TWO}}",
        "\\${TWO}",
        "'*'",
    };
    CLEANUP(buffer_free) struct buffer command = {0}, script = {0}, ours = {0};
    uint64_t seed = 4;

    setenv("NASTY", NASTY, 1);
    setenv("TWO", " t w;o", 1);
    setenv("EMPTY", "", 1);
    for (int i = 0; i < 400; i++) {
        buffer_clear(&command);
        buffer_puts(&command, "first ");
        for (int j = 0; j < 8; j++)
            buffer_puts(&command, parts[unit_random(&seed) % ARRAY_LENGTH(parts)]);
        buffer_printf(&ours, "%s|\n", words_of("", buffer_text(&command)));
        buffer_printf(&script, "printf '%%s|' %s; echo\n", buffer_text(&command));
    }
    assert_string_equal(buffer_text(&ours), shell_output(buffer_text(&script)));
}

UNIT_TEST(wildcards_and_home_expand)
{
    setenv("HOME", "/my home", 1);
    assert_string_equal(words_of("", "ls /dev/nul? '/dev/nul?' /no/*\" such\" ~/a a~"),
                        "ls|/dev/null|/dev/nul?|/no/* such|/my home/a|a~");
    assert_fails(try_command("cwd = /tmp", "ls *.c"), PERFRIG_BAD_INPUT, "outside 'cwd'");
}

UNIT_TEST(outer_quotes_go_unless_they_hold_a_program)
{
    char path[] = "/tmp/my tool XXXXXX";
    AUTO_CLOSE int fd = mkstemp(path);

    assert_true(fd >= 0);
    setenv("END", path + strlen("/tmp/my tool "), 1);
    assert_string_equal(words_of("", "\"/tmp/my tool ${END}\""), path);
    assert_string_equal(words_of("cwd = /tmp", "\"my tool ${END}\""), path + strlen("/tmp/"));
    unlink(path);
    assert_string_equal(words_of("", "\"sort -n 'a b'\""), "sort|-n|a b");
    assert_string_equal(words_of("shell = yes", "\"a $(b) | c\""), "/bin/sh|-c|a $(b) | c");
}

UNIT_TEST(what_needs_a_shell_says_so)
{
    static const char *const commands[] = {"a | b",  "a; b",      "a > f", "a &",
                                           "a $(b)", "a \"`b`\"", "a $1",  "A=1 b"};

    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        assert_fails(try_command("", commands[i]), PERFRIG_BAD_INPUT, "needs a shell");
    assert_fails(try_command("", "a 'b"), PERFRIG_BAD_INPUT, "closing '");
    assert_fails(try_command("", "a $UNSET_HERE"), PERFRIG_BAD_INPUT, "UNSET_HERE is not set");
    assert_fails(try_command("", "a ${HOME%x}"), PERFRIG_BAD_INPUT, "not a variable");
    assert_fails(try_command("", "\"\""), PERFRIG_BAD_INPUT, "empty");
}

UNIT_TEST(a_shell_keeps_its_own_dollars)
{
    assert_string_equal(
        script_output("shell = yes", "x=a.c; printf %s $x $(echo b) $${x} ${x%.c} $((1+2))"),
        "a.cba.ca3");
    assert_fails(try_command("shell = yes", "x=1; echo ${x}"), PERFRIG_BAD_INPUT, "write $x");
}

UNIT_TEST(values_stay_text_in_a_script)
{
    static const char keys[] = "shell = yes\nvary = v: ${NASTY}";

    setenv("NASTY", NASTY, 1);
    assert_string_equal(script_output(keys, "printf %s \"${NASTY}\""), NASTY);
    assert_string_equal(script_output(keys, "printf %s \"${v}\""), NASTY);
    assert_string_equal(script_output(keys, "printf %s '${v}'"), NASTY);
    assert_string_equal(script_output(keys, "printf %s, ${v}"), "a,b;'c\",$(d),`e`,\\,*,#,");
    assert_fails(try_command(keys, "echo \"$(echo ${v})\""), PERFRIG_BAD_INPUT, "how to quote");
}

UNIT_TEST(vary_gives_every_combination_in_every_key)
{
    LOAD(EVENTS
         "[workload w]\ncommand = sh -c 'run ${n}' ${flags} $N\npin = 0-${n}\nenv = N=\"${n}0\"\n"
         "vary = n: 1,\n  2\nvary = flags: \"\", '-a,b -c'");
    assert_int_equal(job->workloads.count, 4);

    const struct job_workload *last = &job->workloads.items[3];
    assert_string_equal(job->workloads.items[1].label, "w[n=1,flags=-a,b -c]");
    assert_string_equal(joined(job->workloads.items[0].argv), "sh|-c|run 1|10");
    assert_string_equal(joined(last->argv), "sh|-c|run 2|-a,b|-c|20");
    assert_string_equal(last->env.items[0], "N=20");
    assert_string_equal(last->params.items[0].value, "2");
    assert_int_equal(cpuset_count(last->pin), 3);
    REFUSED("twice", EVENTS WORKLOAD "vary = n: 1, 1");
    REFUSED("already varied", EVENTS WORKLOAD "vary = n: 1\nvary = n: 2");
    REFUSED("threads: 1, 2, 4", EVENTS WORKLOAD "vary = 1, 2");
}

UNIT_TEST(variables_expand_outside_commands)
{
    setenv("DIR", "my dir", 1);
    LOAD(EVENTS "[sink json]\npath = ${DIR}/$${a}$$b${UNSET_HERE:-${DIR}}\n");
    assert_string_equal(job->sinks.items[0].path, "my dir/${a}$bmy dir");
    assert_string_equal(job->sections.items[1]->keys[0]->value,
                        "${DIR}/$${a}$$b${UNSET_HERE:-${DIR}}");
    REFUSED("write ${DIR}", EVENTS "[sink json]\npath = $DIR/a");
    REFUSED("UNSET_HERE is not set", EVENTS "[run]\nrepeat = ${UNSET_HERE}");
}

UNIT_TEST(doubling_variables_are_stopped)
{
    LOCAL_BUFFER(text);

    buffer_puts(&text, EVENTS WORKLOAD "env = A=x\n");
    for (int i = 0; i < 64; i++)
        buffer_puts(&text, "env = A=${A}${A}\n");
    REFUSED("16 MiB", buffer_text(&text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_words_split_as_in_a_shell),
        cmocka_unit_test(wildcards_and_home_expand),
        cmocka_unit_test(outer_quotes_go_unless_they_hold_a_program),
        cmocka_unit_test(what_needs_a_shell_says_so),
        cmocka_unit_test(a_shell_keeps_its_own_dollars),
        cmocka_unit_test(values_stay_text_in_a_script),
        cmocka_unit_test(vary_gives_every_combination_in_every_key),
        cmocka_unit_test(variables_expand_outside_commands),
        cmocka_unit_test(doubling_variables_are_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
