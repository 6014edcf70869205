/* What a job means: defaults, contradictions, names, and the command line's changes. */
#include "load.h"

#define TWO "\n[workload old]\ncommand = a\n[workload new]\ncommand = b\n"

UNIT_TEST(run_keys_and_their_defaults)
{
    LOAD(EVENTS);
    assert_int_equal(job->run.target, TARGET_SYSTEM);
    assert_string_equal(job->sinks.items[0].type, "table");
    LOAD(EVENTS WORKLOAD);
    assert_int_equal(job->run.target, TARGET_WORKLOAD);
    LOAD(EVENTS
         "[run]\ntarget = PID:42\nseed = 0\ndelay = 1s\nduration = 2s\nwarmup = 3\ncpus = 1,3\n"
         "multiplex = forbid\ncontrol = f\npaused = yes\nplugin_path = a, \"/b,c\"");
    assert_true(job->run.target == TARGET_PID && job->run.pid == 42 && job->run.has_seed &&
                job->run.paused);
    assert_true(job->run.delay_ns == 1000000000 && job->run.duration_ns == 2000000000 &&
                job->run.warmup == 3);
    assert_true(job->run.multiplex == MULTIPLEX_FORBID && cpuset_has(job->run.cpus, 3));
    assert_string_equal(job->run.plugin_path.items[0], "/proc/self/fd/a");
    assert_string_equal(job->run.plugin_path.items[1], "/b,c");
}

UNIT_TEST(checks_find_their_baseline)
{
    LOAD(EVENTS TWO
         "[run]\nrepeat = auto\n[check a]\ncompare = wall_time, page-faults\n"
         "[check b]\ncompare = max_rss\nbaseline = old.json\ninconclusive = fail\nscope = CPU:3");

    const struct job_check *checks = job->checks.items;
    assert_true(job->run.repeat == 0 && job->run.budget_ns == 300000000000);
    assert_string_equal(checks[0].baseline, "old");
    assert_true(checks[0].baseline_is_implied && checks[0].tolerance == 0.02 &&
                checks[0].confidence == 0.95);
    assert_true(!checks[1].baseline_is_implied && checks[1].inconclusive_fails);
    assert_string_equal(checks[1].scope, "cpu:3");
}

UNIT_TEST(contradictions_are_refused)
{
    static const char *const cases[][2] = {
        {"[run]\nrepeat = 2", "no end"},
        {"[run]\nrepeat = 0", "between 1 and"},
        {"[run]\nrepeat = auto" WORKLOAD, "add a [check]"},
        {"[run]\npaused = yes", "'control'"},
        {"[run]\ntarget = workload", "there is none"},
        {"[run]\ntarget = pid", "pid:N"},
        {"[run]\ninterval = 10us", "less than 1ms"},
        {"[run]\nper = sockets", "did you mean 'socket'"},
        {"[helper]\nready = true", "needs 'command'"},
        {"[sampling]\nperiod = 1\nfrequency = 1", "contradicts"},
        {"[sampling]\ntrigger = page-faults > 1", "mode = overwrite"},
        {"[sampling]\nholdoff = 1s", "without 'trigger'"},
        {"[sampling]\nfields = weight, weight_struct", "both"},
        {"[metric m]\nunit = s", "'expr' or 'extract'"},
        {"[metric m]\nextract = ([0-9]+)", "no workload"},
        {"[metric m]\nextract = (\\d+)", "[0-9]"},
        {"[metric m]\nextract = .*?(1)", "lazy"},
        {"[metric m]\nextract = ((a{99}){99}){99}", "longer than 4096"},
        {"[metric m]\nextract = (a", "not a regular expression"},
        {"[check]\nassert = 1 < 2\ntolerance = 1%", "no effect"},
        {"[check]\nassert = page-faults", "condition"},
        {"[check]\nassert = 1 < 2\nscope = cpu", "not a scope"},
        {"[check]\ncompare = wall_time" WORKLOAD, "needs a baseline"},
        {"[check]\ncompare = wall_time\nconfidence = 100%" TWO, "below 100%"},
        {"[check]\ncompare = wall_time\nbaseline = olf" TWO, "did you mean 'old'"},
        {"[check]\ncompare = wall_time\nworkload = old" TWO, "with itself"},
        {"[check]\ncompare = wall-time" TWO, "did you mean 'wall_time'"},
        {"[sink csv]\npath = a\n[sink json]\npath = a", "both write"},
        {"[sink a]\ntype = ../b", "name of a plugin"},
        {"[metric m]\nexpr = page-fault", "did you mean 'page-faults'"},
        {"[metric m]\nexpr = wall_time-user_time", "wall_time - user_time"},
        {"[metric m]\nexpr = n\n[metric n]\nexpr = m + 1", "cycle"},
        {"[metric seconds]\nexpr = 1", "built-in"},
        {"[metric samples_lost]\nexpr = 1", "a figure of their own"},
        {"[metric page-faults]\nexpr = 1", "name of an event"},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        REFUSED(cases[i][1], cases[i][0], "-e", "page-faults");
}

UNIT_TEST(quotes_enclose_a_name_or_a_whole_expression)
{
    LOAD("[metric a]\nexpr = \"msr/tsc/\"\n[metric b]\nexpr = \"a / seconds\"", "-e", "msr/tsc/");
    assert_string_equal(expr_name(job->metrics.items[0].expr, 0), "msr/tsc/");
    assert_string_equal(expr_name(job->metrics.items[1].expr, 1), "seconds");
}

UNIT_TEST(metrics_nest_to_the_limit)
{
    LOCAL_BUFFER(text);

    buffer_puts(&text, EVENTS "[metric m0]\nexpr = 1\n");
    for (int i = 1; i < 64; i++)
        buffer_printf(&text, "[metric m%d]\nexpr = m%d\n", i, i - 1);
    LOAD(buffer_text(&text));
    REFUSED("64 deep", buffer_text(&text), "-s", "metric.top.expr=m63");
}

UNIT_TEST(settings_replace_create_and_remove)
{
    LOAD(EVENTS "sampling = p\n[sampling p]\nfrequency = 9" WORKLOAD "pin = 0\nenv = A=1", "-s",
         "Group.events=a", "-s", "sampling.p.period=5", "-s", "metric.a.b.expr=a * 2", "-s",
         "workload.pin=", "-s", "workload.env=B=2", "-s", "workload.env=C=a ; #b");
    assert_int_equal(job->groups.items[0].events.count, 1);
    assert_int_equal(job->groups.items[0].sampling->period, 5);
    assert_string_equal(job->metrics.items[0].name, "a.b");
    assert_null(job->workloads.items[0].pin);
    assert_int_equal(job->workloads.items[0].env.count, 2);
    assert_string_equal(job->workloads.items[0].env.items[1], "C=a ; #b");
    REFUSED("run.repeat=5", EVENTS, "-s", "repeat=5");
    REFUSED("workload.old.KEY", EVENTS TWO, "-s", "workload.pin=0");
}

UNIT_TEST(outputs_replace_sinks_and_take_settings)
{
    LOAD(EVENTS "[sink csv]", "-s", "sink.jsonl.symbols=yes", "-o", "JSONL:$a:b", "-o", "json:-",
         "-o", "json:c");
    assert_int_equal(job->sinks.count, 3);
    assert_string_equal(job->sinks.items[0].path, "$a:b");
    assert_string_equal(job->sinks.items[0].options.items[0].key, "symbols");
    assert_string_equal(job->sinks.items[2].type, "json");
    LOAD(EVENTS, "-s", "sink.color=no");
    assert_int_equal(job->sinks.count, 1);
    assert_string_equal(job->sinks.items[0].type, "table");
    LOAD(EVENTS "[sink results]\ntype = json", "-s", "sink.json.path=a");
    assert_int_equal(job->sinks.count, 1);
    REFUSED("-o perfdata:perf.data", EVENTS, "-o", "perf.data");
    REFUSED("-o json:out/a.json", EVENTS, "-o", "out/a.json");
}

UNIT_TEST(a_command_replaces_only_the_command)
{
    LOAD(EVENTS WORKLOAD "shell = yes\ntimeout = 1s\nvary = n: 7", "--", "a b", "${n}${HOME};");
    assert_string_equal(joined(job->workloads.items[0].argv), "a b|7${HOME};");
    assert_string_equal(job->workloads.items[0].command, "'a b' '${n}${HOME};'");
    assert_int_equal(job->workloads.items[0].timeout_ns, 1000000000);
    LOAD(EVENTS TWO, "-s", "workload.pin=0", "--", "c");
    assert_int_equal(job->workloads.count, 1);
    assert_string_equal(job->workloads.items[0].name, "main");
}

#define STORED(kind, name, ...)                                                                    \
    (&(struct perfrig_section){kind, name, (const struct perfrig_pair *const[]){__VA_ARGS__}, 2})
#define PAIR(key, value) (&(struct perfrig_pair){key, value})

UNIT_TEST(a_replay_takes_only_metrics_and_checks)
{
    const struct perfrig_section *stored[] = {
        STORED("run", "", PAIR("include", "/no/such"), PAIR("plugin_path", "/elsewhere")),
        STORED("workload", "old", PAIR("command", "${UNSET_HERE}"), PAIR("newer", "1")),
        STORED("sink", "json", PAIR("path", "a"), PAIR("append", "no")),
        STORED("metric", "m", PAIR("expr", "cycles / 2"), PAIR("better", "higher")),
        STORED("check", "a", PAIR("compare", "m"), PAIR("baseline", "old")),
        STORED("check", "b", PAIR("compare", "m"), PAIR("baseline", "${UNSET_HERE}")),
    };
    struct job_request request = {
        .is_replay = true, .stored = stored, .stored_count = ARRAY_LENGTH(stored)};

    job_free(job);
    assert_ok(job_load(&request, NULL, &job));
    assert_int_equal(job->workloads.count + job->groups.count + job->sinks.count +
                         job->run.plugin_path.count,
                     0);
    assert_int_equal(job->metrics.items[0].better, PERFRIG_HIGHER_IS_BETTER);
    assert_string_equal(job->checks.items[0].baseline, "old");
    assert_string_equal(job->checks.items[1].baseline, "${UNSET_HERE}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(run_keys_and_their_defaults),
        cmocka_unit_test(checks_find_their_baseline),
        cmocka_unit_test(contradictions_are_refused),
        cmocka_unit_test(quotes_enclose_a_name_or_a_whole_expression),
        cmocka_unit_test(metrics_nest_to_the_limit),
        cmocka_unit_test(settings_replace_create_and_remove),
        cmocka_unit_test(outputs_replace_sinks_and_take_settings),
        cmocka_unit_test(a_command_replaces_only_the_command),
        cmocka_unit_test(a_replay_takes_only_metrics_and_checks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
