#include "job/keys.h"

#include "job/values.h"
#include "lib/clock.h"

#define RUN(field) offsetof(struct job_run, field)
#define WORKLOAD(field) offsetof(struct workload_draft, workload.field)
#define EVENT(field) offsetof(struct event_draft, field)
#define GROUP(field) offsetof(struct group_draft, field)
#define SAMPLING(field) offsetof(struct job_sampling, field)
#define REGION(field) offsetof(struct region_draft, field)
#define METRIC(field) offsetof(struct job_metric, field)
#define CHECK(field) offsetof(struct job_check, field)
#define PLUGIN(field) offsetof(struct job_plugin, field)
#define WHOLE 0

#define YES_NO "yes|no"
#define MOST_RUNS 1000000

/* Both in the order of the kernel's bits. */
#define FIELDS                                                                                     \
    "ip|tid|time|addr|read|callchain|id|cpu|period|stream_id|raw|branch_stack|regs_user|"          \
    "stack_user|weight|data_src|identifier|transaction|regs_intr|phys_addr|aux|cgroup|"            \
    "data_page_size|code_page_size|weight_struct"
#define BRANCHES                                                                                   \
    "user/u|kernel/k|hv|any|any_call|any_return/any_ret|ind_call|abort_tx|in_tx|no_tx|cond|"       \
    "call_stack/stack|ind_jump/ind_jmp|call|no_flags|no_cycles|type_save/save_type|hw_index|"      \
    "priv_save/priv"

static const struct key run_keys[] = {
    {"repeat", "N|auto", value_repeat, RUN(repeat), "1", .min = 1, .max = MOST_RUNS,
     .help = "How many times each workload is measured. `auto` goes on until every check is "
             "decided or the budget is spent."},
    {"warmup", "N", value_integer, RUN(warmup), "0", .max = MOST_RUNS,
     .help = "Runs of each workload before the measured ones."},
    {"budget", "DURATION", value_duration, RUN(budget_ns), .min = NS_PER_MS,
     .help = "Time for the whole job. With `repeat = auto` it is 5min unless given."},
    {"seed", "N", value_seed, WHOLE, .max = INT64_MAX,
     .help = "Fixes the random order in which several workloads run."},
    {"interval", "DURATION", value_duration, RUN(interval_ns), .min = NS_PER_MS,
     .help = "Report counts this often, as well as at the end. With a `trigger` it is 100ms unless "
             "given."},
    {"delay", "DURATION", value_duration, RUN(delay_ns),
     .help = "Start measuring this long after the run starts."},
    {"duration", "DURATION", value_duration, RUN(duration_ns), .min = NS_PER_MS,
     .help = "Stop this long after the delay. A workload then gets SIGTERM, later SIGKILL, and "
             "that is no failure."},
    {"control", "PATH", value_path, RUN(control),
     .help = "A FIFO that takes the lines `enable`, `disable` and `snapshot`."},
    {"paused", YES_NO, value_bool, RUN(paused), "no",
     .help = "Measure nothing until `enable` arrives on `control`."},
    {"target", "workload|system|pid:N|cgroup:PATH|helper:NAME", value_target, WHOLE,
     .help = "What is measured: by default the workload if there is one, else the system. With "
             "another target, the workload only sets the time span."},
    {"cpus", "CPUS", value_cpus, RUN(cpus), .help = "Measure on these CPUs only."},
    {"per", "total|cpu|core|socket|thread|instance", value_choice, RUN(per), "total",
     .help = "How counts are broken down."},
    {"multiplex", "scale|passes|forbid|drill", value_choice, RUN(multiplex), "scale",
     .help =
         "When the groups do not fit the counters at once: take turns and estimate, run the "
         "workload again for the rest, or fail. `drill` is `passes`, but only under the metrics "
         "that are flagged."},
    {"metrics", "NAME", value_item, RUN(metrics), .flags = KEY_LIST,
     .help = "The CPU vendor's metrics or groups of them, as `perfrig list metrics` shows. Each "
             "becomes a `[metric]`, and their events become groups."},
    {"tag", "KEY=VALUE", value_tag, RUN(tags), .flags = KEY_REPEATS,
     .help = "Labels the results, such as with `commit=${SHA}`. Of two with one key, the later "
             "counts."},
    {"optional_metrics", "NAME", value_item, RUN(optional_metrics), .flags = KEY_LIST,
     .help = "The same, but those that this machine cannot measure are left out."},
    {"include", "PATH", .flags = KEY_LIST, .help = "Job files to build on, relative to this one."},
    {"plugin_path", "PATH", value_folder, RUN(plugin_path), .flags = KEY_LIST,
     .help = "Folders to search first for plugins, relative to this file."},
    {0},
};

/* They are read in this order, and commands depend on those before them. */
static const struct key workload_keys[] = {
    {"vary", "NAME: VALUE, ...", .flags = KEY_REPEATS | KEY_CONTINUES | KEY_KEEPS_QUOTES,
     .help = "Makes one workload for each value, with `${NAME}` usable in its keys. Several give "
             "every combination."},
    {"env", "NAME=VALUE", value_variable, WORKLOAD(env), .flags = KEY_REPEATS,
     .help = "Adds one variable to the environment of its commands."},
    {"cwd", "PATH", value_path, WORKLOAD(cwd), .help = "The folder that its commands run in."},
    {"shell", YES_NO, value_bool, offsetof(struct workload_draft, shell), "no",
     .help = "Run its commands with `/bin/sh -c`, for pipes, `;` and redirection. The shell is "
             "measured too."},
    {"command", "COMMAND", value_command, WORKLOAD(argv), .flags = KEY_COMMAND | KEY_REQUIRED,
     .help = "The program and its arguments."},
    {"prepare", "COMMAND", value_command, WORKLOAD(prepare), .flags = KEY_COMMAND,
     .help = "Runs before each start of the command, and is not measured."},
    {"ready", "COMMAND", value_command, WORKLOAD(ready), .flags = KEY_COMMAND | KEY_HELPER_ONLY,
     .help = "Is tried until it succeeds; only then do the workloads start."},
    {"pin", "CPUS", value_cpus, WORKLOAD(pin), .help = "Keeps the command on these CPUs."},
    {"user", "NAME", value_text, WORKLOAD(user), .help = "Runs the command as this user."},
    {"timeout", "DURATION", value_duration, WORKLOAD(timeout_ns), .min = NS_PER_MS,
     .help = "A command that takes longer is killed, and has failed."},
    {"stdin", "PATH", value_path, WORKLOAD(stdin_path), .help = "A file for its standard input."},
    {"stdout", "PATH", value_path, WORKLOAD(stdout_path),
     .help = "A file for its standard output."},
    {"stderr", "PATH", value_path, WORKLOAD(stderr_path), .help = "A file for its standard error."},
    {"example", YES_NO, value_bool, offsetof(struct workload_draft, is_example), "no",
     .help = "The command only stands in for one after `--`. It is left out if the target is a "
             "process, or another target has a `duration`."},
    {"expect_status", "N", value_status, WORKLOAD(expect_status), "0", .max = 255,
     .help = "The exit status that means success."},
    {0},
};

static const struct key event_keys[] = {
    {"spec", "EVENT", value_text, EVENT(spec), .flags = KEY_REQUIRED,
     .help =
         "An event, or alternatives between bars, of which the first that works here is measured."},
    {"filter", "TEXT", value_text, EVENT(filter), .flags = KEY_KEEPS_DOLLARS,
     .help = "The kernel's filter for a tracepoint, such as `fd == 1 && count > 512`. Only what "
             "passes is counted or sampled."},
    {0},
};

static const struct key group_keys[] = {
    {"events", "EVENT", value_item, GROUP(events), .flags = KEY_LIST | KEY_OF_EVENTS | KEY_REQUIRED,
     .help = "Events, or names of `[event]` sections. The first is the leader."},
    {"required", YES_NO, value_bool, GROUP(group.required), "yes",
     .help = "With `no`, an event that cannot be measured is reported as unsupported, and the rest "
             "are still measured."},
    {"pinned", YES_NO, value_bool, GROUP(group.pinned), "no",
     .help = "Keep the group on the counters, never taking turns with others."},
    {"sampling", "NAME", value_text, GROUP(sampling),
     .help = "Sample by this `[sampling]` section."},
    {"under", "NAME", value_text, GROUP(group.under),
     .help = "With `multiplex = drill`, count the group only if the groups before it have flagged "
             "this metric."},
    {"quiet", YES_NO, value_bool, GROUP(group.quiet), "no",
     .help = "Leave its counts out of the tables for people."},
    {0},
};

static const struct key sampling_keys[] = {
    {"period", "N", value_integer, SAMPLING(period), .rival = "frequency", .min = 1,
     .max = INT64_MAX, .help = "Take a sample every N events."},
    {"frequency", "N", value_integer, SAMPLING(frequency), "999", .rival = "period", .min = 1,
     .max = INT32_MAX, .help = "Take about N samples a second."},
    {"by", "leader|each", value_switch, SAMPLING(by_each), "leader",
     .help = "Sample on the group's first event, with the other members' deltas in each sample, or "
             "on every event."},
    {"fields", FIELDS, value_bits, SAMPLING(fields), "ip, tid, time", .flags = KEY_LIST,
     .help = "What each sample holds. Fields that the policy or a sink needs are added."},
    {"callchain", "none|fp|dwarf|lbr|auto", value_choice, SAMPLING(callchain),
     .help = "How call stacks are found: by frame pointers, from a copy of the stack, or from "
             "branch records. `auto` picks `fp` or `dwarf` by the program. It is `fp` if `fields` "
             "has `callchain`, and `auto` for a sink that is all about stacks."},
    {"stack", "SIZE", value_size, SAMPLING(stack_bytes),
     .help = "How much of the stack each sample copies for `callchain = dwarf`, up to 64K. Callers "
             "beyond it are cut off. It is 8K unless given, or 32K with `auto`."},
    {"branches", BRANCHES, value_bits, SAMPLING(branches), .flags = KEY_LIST,
     .help = "Record the latest branches of these kinds."},
    {"precise", "0|1|2|3|max", value_choice, SAMPLING(precise), "0",
     .help = "How little the sampled address may skid; `max` is the best that the CPU offers."},
    {"buffer", "SIZE", value_size, SAMPLING(buffer_bytes), .min = 1 << 12, .max = UINT64_C(1) << 32,
     .help = "The ring buffer of each CPU."},
    {"mode", "stream|overwrite", value_switch, SAMPLING(overwrite), "stream",
     .help = "Hand over every sample, or keep only the newest until a dump, as a flight recorder."},
    {"trigger", "EXPRESSION", value_expression, SAMPLING(trigger), .flags = KEY_EXPRESSION,
     .help = "Dump the flight recorder when this turns true for an interval."},
    {"holdoff", "DURATION", value_duration, SAMPLING(holdoff_ns),
     .help = "The least time from one triggered dump to the next."},
    {"max_rate", "N", value_integer, SAMPLING(max_rate), .min = 1, .max = INT32_MAX,
     .help = "Stay under N samples a second."},
    {"max_lost", "N|SHARE", value_max_lost, WHOLE,
     .help = "Fail with exit status 3 if more samples than this are lost."},
    {0},
};

static const struct key region_keys[] = {
    {"function", "PATH:SYMBOL", value_text, REGION(function), .flags = KEY_REQUIRED,
     .rival = "begin", .help = "The function to time, from its entry to its return."},
    {"begin", "EVENT", value_text, REGION(begin), .flags = KEY_REQUIRED, .rival = "function",
     .help = "The probe or tracepoint at which the region begins, or the name of an `[event]`."},
    {"end", "EVENT", value_text, REGION(end), .rival = "function",
     .help = "The one at which it ends, on the same thread."},
    {0},
};

static const struct key metric_keys[] = {
    {"expr", "EXPRESSION", value_expression, METRIC(expr), .flags = KEY_EXPRESSION | KEY_REQUIRED,
     .rival = "extract", .help = "Computes the metric."},
    {"extract", "PATTERN", value_pattern, METRIC(extract),
     .flags = KEY_KEEPS_DOLLARS | KEY_REQUIRED, .rival = "expr",
     .help = "Takes the metric from the workload's output: a POSIX extended regular expression, "
             "with the number in brackets."},
    {"unit", "TEXT", value_text, METRIC(unit), .flags = KEY_KEEPS_DOLLARS,
     .help = "Is shown beside the value."},
    {"better", "lower|higher", value_choice, METRIC(better), "lower",
     .help = "The direction of an improvement."},
    {"description", "TEXT", value_text, METRIC(description), .flags = KEY_KEEPS_DOLLARS,
     .help = "What it means, in a sentence."},
    {"range", "LOW to HIGH", value_range, METRIC(range),
     .help = "A computed value outside this, by more than 1% of its width, is implausible and is "
             "withheld."},
    {"threshold", "EXPRESSION", value_expression, METRIC(threshold), .flags = KEY_EXPRESSION,
     .help = "A computed metric is flagged when this holds."},
    {"level", "N", value_integer, METRIC(level), .min = 1, .max = JOB_LEVELS,
     .help = "Makes it a node of a tree, whose top is level 1."},
    {"parent", "NAME", value_text, METRIC(parent), .help = "The node above it."},
    {"locate", "EVENT", value_text, METRIC(locate),
     .help = "What to sample, to find where in the code a flagged node arises."},
    {"scope", "any|total", value_switch, METRIC(is_total_only), "any",
     .help = "With `total`, it is not computed for CPUs, sockets or other parts."},
    {"required", YES_NO, value_bool, METRIC(required), "no",
     .help = "Its events are required, even where their groups are not."},
    {"quiet", YES_NO, value_bool, METRIC(quiet), "no",
     .help = "Leave it out of the tables for people, unless its parent is flagged."},
    {0},
};

static const struct key check_keys[] = {
    {"assert", "EXPRESSION", value_assertion, WHOLE, .flags = KEY_EXPRESSION | KEY_REQUIRED,
     .rival = "compare",
     .help = "A condition that the medians, or the given statistics, must meet."},
    {"compare", "NAME", value_item, CHECK(compare),
     .flags = KEY_LIST | KEY_OF_EVENTS | KEY_REQUIRED, .rival = "assert",
     .help = "Measures, events or metrics that must be no worse than the baseline's."},
    {"baseline", "NAME|PATH", value_path, CHECK(baseline),
     .help = "A workload, a part of a sweep such as `sort[threads=1]`, or a results file. With "
             "several workloads it is the first unless given."},
    {"statistic", "median|mean|p90", value_choice, CHECK(statistic), "median",
     .help = "What is judged of the repeats. `mean` and `p90` also see a few slow runs."},
    {"tolerance", "SHARE", value_share, CHECK(tolerance), "2%",
     .help = "How much worse than the baseline still passes."},
    {"confidence", "SHARE", value_confidence, CHECK(confidence), "95%",
     .help = "How sure a comparison must be to pass or fail."},
    {"inconclusive", "pass|fail", value_switch, CHECK(inconclusive_fails), "pass",
     .help = "What an undecided comparison does to the exit status."},
    {"workload", "NAME", value_item, CHECK(workloads), .flags = KEY_LIST,
     .help = "The workloads to check; all but the baseline unless given."},
    {"scope", "SCOPE", value_text, CHECK(scope), "total",
     .help = "The scope to check, such as `socket:0` or `region:solve`."},
    {"profile", "EVENT|no", value_text, CHECK(profile),
     .help = "If the comparison fails, run both workloads again and sample this event, to name the "
             "functions that changed."},
    {0},
};

static const struct key sink_keys[] = {
    {"type", "NAME", value_plugin, PLUGIN(type),
     .help = "The sink plugin; the section's name unless given."},
    {"path", "PATH", value_path, PLUGIN(path),
     .help = "Where it writes; `-` is standard output. `%h` is the host, `%r` the rank, `%t` the "
             "start time, and `%n` gives each flight-recorder dump a file."},
    {"append", YES_NO, value_bool, PLUGIN(append), "no",
     .help = "Add to the file instead of replacing it."},
    {0},
};

static const struct key pmu_keys[] = {
    {"type", "NAME", value_plugin, PLUGIN(type),
     .help = "The backend plugin; the section's name unless given."},
    {0},
};

const struct key job_option_key = {"", .flags = KEY_KEEPS_DOLLARS};

const struct kind job_kinds[KIND_COUNT] = {
    [KIND_RUN] = {"run", "", run_keys, .help = "What is measured, for how long and how often."},
    [KIND_WORKLOAD] = {"workload", "main", workload_keys,
                       .help = "A command to measure, with all its threads and children."},
    [KIND_HELPER] = {"helper", "main", workload_keys,
                     .help = "A command that starts before the workloads, stops after them and is "
                             "measured only with `target = helper:NAME`. It takes the keys of "
                             "`[workload]`, and one more."},
    [KIND_EVENT] = {"event", NULL, event_keys,
                    .help =
                        "Gives an event a name. One that no group lists is a group of its own."},
    [KIND_GROUP] = {"group", "main", group_keys,
                    .help = "Events that cover exactly the same time."},
    [KIND_SAMPLING] = {"sampling", "main", sampling_keys,
                       .help = "A sampling policy, for groups to name."},
    [KIND_REGION] = {"region", NULL, region_keys,
                     .help =
                         "A part of a program to time, with no change to the program. Its scope "
                         "is `region:NAME`."},
    [KIND_METRIC] = {"metric", NULL, metric_keys,
                     .help = "A figure that is computed, or read from the workload's output."},
    [KIND_CHECK] = {"check", "main", check_keys,
                    .help = "Something that must hold, or the exit status is 1."},
    [KIND_SINK] = {"sink", "main", sink_keys, true,
                   .help = "Where results go. Other keys are options of the plugin."},
    [KIND_PMU] = {"pmu", NULL, pmu_keys, true,
                  .help = "An instance of a backend, whose events are `NAME/.../`. Other keys are "
                          "options of the plugin."},
};
