/* JUnit XML: a test case for each check, and one for each workload, which passes if it ran well. */
#include "common/render/escape.h"
#include "common/results/facts.h"
#include "common/results/overview.h"

enum outcome {
    PASSED,
    FAILURE,
    ERROR,
    SKIPPED,
    OUTCOME_COUNT,
};

struct suite {
    struct text cases;
    size_t total;
    size_t counts[OUTCOME_COUNT];
    double seconds;
};

struct test_case {
    const char *class_name;
    const char *name;
    const char *message;
    enum outcome outcome;
    double seconds;
};

static void add_attribute(struct text *text, const char *name, const char *value)
{
    text_printf(text, " %s=\"", name);
    escape_xml(text, value);
    text_char(text, '"');
}

static void add_case(struct suite *suite, struct test_case test)
{
    static const char *const elements[] = {"system-out", "failure", "error", "skipped"};
    struct text *text = &suite->cases;

    text_puts(text, "    <testcase");
    add_attribute(text, "classname", test.class_name);
    add_attribute(text, "name", test.name);
    text_printf(text, " time=\"%.3f\">", test.seconds);
    if (test.outcome != PASSED || *test.message) {
        text_printf(text, "<%s", elements[test.outcome]);
        if (test.outcome != PASSED)
            add_attribute(text, "message", test.message);
        text_char(text, '>');
        escape_xml(text, test.message);
        text_printf(text, "</%s>", elements[test.outcome]);
    }
    text_puts(text, "</testcase>\n");
    suite->total++;
    suite->counts[test.outcome]++;
    suite->seconds += test.seconds;
}

static enum outcome outcome_of(const struct perfrig_check *check)
{
    if (check->verdict == PERFRIG_VERDICT_INCONCLUSIVE)
        return check->is_fatal ? FAILURE : SKIPPED;
    if (check->verdict == PERFRIG_VERDICT_FAIL)
        return FAILURE;
    return check->verdict == PERFRIG_VERDICT_PASS ? PASSED : ERROR;
}

static void add_check(struct suite *suite, const struct perfrig_check *check)
{
    LOCAL_TEXT(name);
    LOCAL_TEXT(message);

    text_puts(&name, check->name);
    if (check->measure)
        text_printf(&name, ": %s", check->measure);
    if (!scope_is_total(check->scope))
        text_printf(&name, " (%s)", check->scope);
    if (check->verdict == PERFRIG_VERDICT_INCONCLUSIVE)
        text_puts(&message, "inconclusive: ");
    text_puts(&message, check->reason ? check->reason : "");
    add_case(suite, (struct test_case){check->workload, text_string(&name), text_string(&message),
                                       outcome_of(check), 0});
    suite->cases.failed |= name.failed || message.failed;
}

static void add_workload(struct suite *suite, const struct perfrig_results *results,
                         const struct perfrig_workload *workload)
{
    struct test_case test = {.class_name = workload->label, .name = "runs"};
    LOCAL_TEXT(message);

    for (size_t i = 0; i < workload->run_count; i++) {
        const struct perfrig_run *run = workload->runs[i];

        test.seconds += (double)run->wall_ns / 1e9;
        if (!run_went_wrong(run))
            continue;
        text_puts(&message, message.length ? "\n" : "");
        add_run_name(&message, results, workload, run);
        text_char(&message, ' ');
        add_run_fault(&message, run);
        test.outcome = ERROR;
    }
    if (!workload->run_count) {
        text_puts(&message, "it never ran");
        test.outcome = ERROR;
    }
    test.message = text_string(&message);
    add_case(suite, test);
    suite->cases.failed |= message.failed;
}

static void add_totals(struct text *text, const struct suite *suite)
{
    text_printf(text, " name=\"perfrig\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"",
                suite->total, suite->counts[FAILURE], suite->counts[ERROR]);
    text_printf(text, " time=\"%.3f\"", suite->seconds);
}

static void add_overview(struct text *text, const struct perfrig_results *results)
{
    struct page page = {0};

    overview_title(&page, results);
    overview_figures(&page, results);
    overview_ranks(&page, results);
    overview_samples(&page, results);
    overview_faults(&page, results);
    overview_warnings(&page, results);
    text_puts(text, "    <system-out>");
    escape_xml(text, text_string(&page.text));
    text_puts(text, "</system-out>\n");
    text->failed |= page.text.failed;
    text_free(&page.text);
}

static struct perfrig_error *junit_end(void *self, const struct perfrig_results *results)
{
    struct suite suite = {0};
    LOCAL_TEXT(text);

    for (size_t i = 0; i < results->check_count; i++)
        add_check(&suite, results->checks[i]);
    for (size_t i = 0; i < results->workload_count; i++)
        add_workload(&suite, results, results->workloads[i]);
    if (!results->complete)
        add_case(&suite,
                 (struct test_case){"perfrig", "complete",
                                    "the job was cut short, or its input was damaged", ERROR, 0});

    text_puts(&text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
    add_totals(&text, &suite);
    text_puts(&text, ">\n  <testsuite");
    add_totals(&text, &suite);
    text_printf(&text, " skipped=\"%zu\"", suite.counts[SKIPPED]);
    add_attribute(&text, "hostname", results->origin->hostname);
    text_puts(&text, ">\n");
    text_add(&text, suite.cases.data, suite.cases.length);
    add_overview(&text, results);
    text_puts(&text, "  </testsuite>\n</testsuites>\n");
    text.failed |= suite.cases.failed;
    text_free(&suite.cases);
    return text_write(&text, self);
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_sink sink = {.size = sizeof(sink), .end = junit_end};
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_SINK),
        .name = "junit",
        .version = PERFRIG_VERSION,
        .description = "checks as JUnit XML test cases",
        .open = open_stateless,
        .sink = &sink,
    };

    return &plugin;
}
